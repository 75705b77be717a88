configMapGenerator:
  - name: settings
    literals: [CURRENCY=EUR, LOG=debug]
