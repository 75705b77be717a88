name: helm
description: One chart, as a Helm release and as plain objects
runtime: yaml

resources:
  release:
    type: kubernetes:helm.sh/v3:Release
    properties:
      name: blue
      chart: ./web
      values:
        greeting: Hello from a release

  green:
    type: kubernetes:helm.sh/v4:Chart
    properties:
      chart: ./web
      values:
        greeting: Hello from a chart
