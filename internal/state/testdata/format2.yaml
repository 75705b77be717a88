# Outputs in format 2, as stacks hold them. Every later release must open this file:
# for a new format add another, and never regenerate this one.
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop, uid: 6f1c}
spec:
  ports: [{port: 80, protocol: TCP, targetPort: 8080}]
__inputs:
  apiVersion: v1
  kind: Service
  metadata: {name: web, namespace: shop, labels: {team: payments}}
  spec:
    ports: [{port: 80, targetPort: 80}]
__initialApiVersion: v1
__fieldManager: pulumi-kubernetes-1234
__plumbline:
  format: 2
  at: https://cluster.example 9a2b c0ffee prod
  exceptions:
    - {path: [metadata, labels]}
    - {path: [spec, ports, 0, targetPort], value: 8080}
  repaired: [{path: spec.type, manager: operator}]
  strays: [metadata.annotations.lost]
  refreshed: true
  derived: true
  unfinished: the wait timed out
