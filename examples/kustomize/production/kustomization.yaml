resources: [../base]
namePrefix: production-
configMapGenerator:
  - name: settings
    behavior: merge
    literals: [LOG=warn]
