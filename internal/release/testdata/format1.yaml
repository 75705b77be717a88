# A Release's outputs in format 1. This file never changes: it must keep opening.
name: app
namespace: shop
chart: ./app
version: 1.0.0
values: {image: "web:1"}
status: {name: app, namespace: shop, revision: 4, chart: app, version: 1.0.0, appVersion: "7", status: failed}
resourceNames: {Deployment.apps/apps/v1: [shop/web]}
__inputs: {name: app, namespace: shop, chart: ./app, version: 1.0.0, timeout: 300, values: {image: "web:1"}}
__plumbline:
  format: 1
  cluster: {uid: 3f1c, ca: 9a0b, server: "https://127.0.0.1:6443"}
  revision: 3
  digest: 0a1b2c
  unfinished: it timed out
  members: >-
    {"Deployment.apps shop/web": {
    "exceptions": [{"path": ["spec", "template", "spec", "containers", 0, "image"], "value": "mirror/web:1"}],
    "repaired": [{"path": "spec.paused", "manager": "operator"}],
    "secrets": [["metadata", "annotations", "key"]]}}
