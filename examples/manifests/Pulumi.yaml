name: manifests
description: Plain manifests, each object a resource of its own
runtime: yaml

resources:
  app:
    type: kubernetes:yaml/v2:ConfigGroup
    properties:
      files: [app/*.yaml]
