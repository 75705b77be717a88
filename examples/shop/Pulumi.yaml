name: shop
description: A web server with its settings, a password and a Service
runtime: yaml

resources:
  namespace:
    type: kubernetes:core/v1:Namespace
    properties:
      metadata:
        name: shop

  settings:
    type: kubernetes:core/v1:ConfigMap
    properties:
      metadata:
        name: settings
        namespace: ${namespace.metadata.name}
      data:
        CURRENCY: EUR

  database:
    type: kubernetes:core/v1:Secret
    properties:
      metadata:
        name: database
        namespace: ${namespace.metadata.name}
      stringData:
        PASSWORD: only-an-example

  web:
    type: kubernetes:apps/v1:Deployment
    properties:
      metadata:
        name: web
        namespace: ${namespace.metadata.name}
        labels:
          team: payments
      spec:
        replicas: 2
        selector:
          matchLabels:
            app: web
        template:
          metadata:
            labels:
              app: web
          spec:
            containers:
              - name: web
                image: nginx:1.27
                resources:
                  requests:
                    cpu: "0.5"
                envFrom:
                  - configMapRef:
                      name: ${settings.metadata.name}
                  - secretRef:
                      name: ${database.metadata.name}

  service:
    type: kubernetes:core/v1:Service
    properties:
      metadata:
        name: web
        namespace: ${namespace.metadata.name}
      spec:
        selector:
          app: web
        ports:
          - port: 80
