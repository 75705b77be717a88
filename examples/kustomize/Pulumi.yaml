name: kustomize
description: An overlay on a base
runtime: yaml

resources:
  app:
    type: kubernetes:kustomize/v2:Directory
    properties:
      directory: production
