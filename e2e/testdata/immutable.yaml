# For each row of plan.Immutables: an object, and a merge patch that gives the field another valid value.
workload: &workload
  selector: {matchLabels: {a: a}}
  template: {metadata: {labels: {a: a, b: b}}, spec: {containers: [{name: a, image: a}]}}
reselect: &reselect {spec.selector: {spec: {selector: {matchLabels: {b: b}}}}}
volume: &volume {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, storageClassName: unused}
roleRef: &roleRef {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: a}

trials:
  - object: {apiVersion: v1, kind: ConfigMap, immutable: true}
    patches: {data: {data: {a: b}}, binaryData: {binaryData: {a: Yg==}}, immutable: {immutable: false}}
  - object: {apiVersion: v1, kind: Secret, immutable: true}
    patches: {data: {data: {a: Yg==}}, type: {type: other}, immutable: {immutable: false}}
  - object: {apiVersion: v1, kind: Service, spec: {ports: [{port: 80}]}}
    patches: {spec.clusterIP: {spec: {clusterIP: None, clusterIPs: [None]}}}
  - object: {apiVersion: v1, kind: ResourceQuota, spec: {scopes: [Terminating]}}
    patches: {spec.scopes: {spec: {scopes: [BestEffort]}}}
  - object:
      apiVersion: v1
      kind: PersistentVolumeClaim
      spec: {accessModes: [ReadWriteOnce], storageClassName: a, volumeName: a, resources: {requests: {storage: 1Gi}}}
    patches:
      <<: *reselect
      spec.accessModes: {spec: {accessModes: [ReadOnlyMany]}}
      spec.storageClassName: {spec: {storageClassName: b}}
      spec.volumeName: {spec: {volumeName: b}}
  - object: {apiVersion: apps/v1, kind: Deployment, spec: *workload}
    patches: *reselect
  - object: {apiVersion: apps/v1, kind: DaemonSet, spec: {<<: *workload}}
    patches: *reselect
  - object: {apiVersion: apps/v1, kind: ReplicaSet, spec: {<<: *workload, replicas: 0}}
    patches: *reselect
  - object: {apiVersion: apps/v1, kind: StatefulSet, spec: {<<: *workload, replicas: 0, serviceName: a}}
    patches:
      <<: *reselect
      spec.serviceName: {spec: {serviceName: b}}
      spec.podManagementPolicy: {spec: {podManagementPolicy: Parallel}}
      spec.volumeClaimTemplates:
        spec: {volumeClaimTemplates: [{metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}
  - object: {apiVersion: apps/v1, kind: ControllerRevision, revision: 1, data: {a: a}}
    patches: {data: {data: {a: b}}}
  - object:
      apiVersion: batch/v1
      kind: Job
      spec:
        completionMode: Indexed
        completions: 2
        backoffLimitPerIndex: 1
        manualSelector: true
        selector: {matchLabels: {a: job}}
        template: {metadata: {labels: {a: job, b: b}}, spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}
    patches:
      <<: *reselect
      spec.template: {spec: {template: {spec: {containers: [{name: a, image: b}]}}}}
      spec.podFailurePolicy: {spec: {podFailurePolicy: {rules: [{action: Ignore, onExitCodes: {operator: In, values: [1]}}]}}}
      spec.successPolicy: {spec: {successPolicy: {rules: [{succeededCount: 1}]}}}
      spec.backoffLimitPerIndex: {spec: {backoffLimitPerIndex: 2}}
      spec.managedBy: {spec: {managedBy: example.com/b}}
  - object: {apiVersion: batch/v1, kind: Job, spec: {completions: 2, template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}
    patches: {spec.completions: {spec: {completions: 3}}, spec.completionMode: {spec: {completionMode: Indexed}}}
  - object: {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, roleRef: *roleRef}
    patches: {roleRef: {roleRef: {name: b}}}
  - object: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, roleRef: *roleRef}
    patches: {roleRef: {roleRef: {name: b}}}
  - object: {apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: example.com/a}
    patches:
      parameters: {parameters: {a: b}}
      provisioner: {provisioner: example.com/b}
      reclaimPolicy: {reclaimPolicy: Retain}
      volumeBindingMode: {volumeBindingMode: WaitForFirstConsumer}
  - object: {apiVersion: storage.k8s.io/v1, kind: CSIDriver, spec: {}}
    patches: {spec.attachRequired: {spec: {attachRequired: false}}, spec.volumeLifecycleModes: {spec: {volumeLifecycleModes: [Ephemeral]}}}
  - object: {apiVersion: networking.k8s.io/v1, kind: IngressClass, spec: {controller: example.com/a}}
    patches: {spec.controller: {spec: {controller: example.com/b}}}
  - object: {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4, endpoints: []}
    patches: {addressType: {addressType: IPv6}}
  - object: {apiVersion: node.k8s.io/v1, kind: RuntimeClass, handler: a}
    patches: {handler: {handler: b}}
  - object: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, value: 1}
    patches: {value: {value: 2}, preemptionPolicy: {preemptionPolicy: Never}}
  - object: {apiVersion: v1, kind: PersistentVolume, spec: {<<: *volume, awsElasticBlockStore: {volumeID: a}}}
    patches: {spec.awsElasticBlockStore: {spec: {awsElasticBlockStore: {volumeID: b}}}}
  - object: {apiVersion: v1, kind: PersistentVolume, spec: {<<: *volume, azureDisk: {diskName: a, diskURI: "https://a.blob.core.windows.net/a/a.vhd"}}}
    patches: {spec.azureDisk: {spec: {azureDisk: {diskName: b}}}}
  - object: {apiVersion: v1, kind: PersistentVolume, spec: {<<: *volume, azureFile: {secretName: a, shareName: a}}}
    patches: {spec.azureFile: {spec: {azureFile: {shareName: b}}}}
  - object: {apiVersion: v1, kind: PersistentVolume, spec: {<<: *volume, cephfs: {monitors: [a]}}}
    patches: {spec.cephfs: {spec: {cephfs: {monitors: [b]}}}}
  - object: {apiVersion: v1, kind: PersistentVolume, spec: {<<: *volume, cinder: {volumeID: a}}}
    patches: {spec.cinder: {spec: {cinder: {volumeID: b}}}}
  - object: {apiVersion: v1, kind: PersistentVolume, spec: {<<: *volume, csi: {driver: example.com, volumeHandle: a}}}
    patches: {spec.csi: {spec: {csi: {volumeHandle: b}}}}
  - object: {apiVersion: v1, kind: PersistentVolume, spec: {<<: *volume, fc: {wwids: [a]}}}
    patches: {spec.fc: {spec: {fc: {wwids: [b]}}}}
  - object: {apiVersion: v1, kind: PersistentVolume, spec: {<<: *volume, flexVolume: {driver: a}}}
    patches: {spec.flexVolume: {spec: {flexVolume: {driver: b}}}}
  - object: {apiVersion: v1, kind: PersistentVolume, spec: {<<: *volume, flocker: {datasetName: a}}}
    patches: {spec.flocker: {spec: {flocker: {datasetName: b}}}}
  - object: {apiVersion: v1, kind: PersistentVolume, spec: {<<: *volume, gcePersistentDisk: {pdName: a}}}
    patches: {spec.gcePersistentDisk: {spec: {gcePersistentDisk: {pdName: b}}}}
  - object: {apiVersion: v1, kind: PersistentVolume, spec: {<<: *volume, glusterfs: {endpoints: a, path: a}}}
    patches: {spec.glusterfs: {spec: {glusterfs: {path: b}}}}
  - object: {apiVersion: v1, kind: PersistentVolume, spec: {<<: *volume, hostPath: {path: /a}}}
    patches: {spec.hostPath: {spec: {hostPath: {path: /b}}}}
  - object: {apiVersion: v1, kind: PersistentVolume, spec: {<<: *volume, iscsi: {targetPortal: a, iqn: "iqn.2001-04.com.example:a", lun: 0}}}
    patches: {spec.iscsi: {spec: {iscsi: {lun: 1}}}}
  - object: {apiVersion: v1, kind: PersistentVolume, spec: {<<: *volume, local: {path: /a}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Exists}]}]}}}}
    patches: {spec.local: {spec: {local: {path: /b}}}}
  - object: {apiVersion: v1, kind: PersistentVolume, spec: {<<: *volume, nfs: {server: a, path: /a}}}
    patches: {spec.nfs: {spec: {nfs: {path: /b}}}}
  - object: {apiVersion: v1, kind: PersistentVolume, spec: {<<: *volume, photonPersistentDisk: {pdID: a}}}
    patches: {spec.photonPersistentDisk: {spec: {photonPersistentDisk: {pdID: b}}}}
  - object: {apiVersion: v1, kind: PersistentVolume, spec: {<<: *volume, portworxVolume: {volumeID: a}}}
    patches: {spec.portworxVolume: {spec: {portworxVolume: {volumeID: b}}}}
  - object: {apiVersion: v1, kind: PersistentVolume, spec: {<<: *volume, quobyte: {registry: "a:1", volume: a}}}
    patches: {spec.quobyte: {spec: {quobyte: {volume: b}}}}
  - object: {apiVersion: v1, kind: PersistentVolume, spec: {<<: *volume, rbd: {monitors: [a], image: a}}}
    patches: {spec.rbd: {spec: {rbd: {image: b}}}}
  - object: {apiVersion: v1, kind: PersistentVolume, spec: {<<: *volume, scaleIO: {gateway: a, system: a, volumeName: a, secretRef: {name: a}}}}
    patches: {spec.scaleIO: {spec: {scaleIO: {volumeName: b}}}}
  - object: {apiVersion: v1, kind: PersistentVolume, spec: {<<: *volume, storageos: {volumeName: a}}}
    patches: {spec.storageos: {spec: {storageos: {volumeName: b}}}}
  - object: {apiVersion: v1, kind: PersistentVolume, spec: {<<: *volume, vsphereVolume: {volumePath: a}}}
    patches: {spec.vsphereVolume: {spec: {vsphereVolume: {volumePath: b}}}}
  - object: {apiVersion: v1, kind: Pod, spec: {containers: [{name: a, image: a}]}}
    patches: {spec: {spec: {hostname: b}}}
