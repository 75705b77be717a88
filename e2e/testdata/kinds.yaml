# One of many kinds, for the round trip with the official provider. Each update replaces "round-N".
apiVersion: v1
kind: Namespace
metadata: {name: $NS-more, labels: {round: round-0}}
pulumi: {name: namespace}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, labels: {round: round-0}}, data: {foo: bar, empty: ""}, binaryData: {bin: AAE=}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {labels: {round: round-0}}, data: {foo: bar}, pulumi: {name: auto}}
---
{apiVersion: v1, kind: Secret, metadata: {name: token, labels: {round: round-0}}, stringData: {key: some-value}, data: {other: YQ==}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot, labels: {round: round-0}}, automountServiceAccountToken: false}
---
apiVersion: v1
kind: Service
metadata: {name: front, annotations: {pulumi.com/skipAwait: "true"}}
spec: {type: NodePort, selector: {round: round-0}, ports: [{name: tcp, port: 53}, {name: udp, port: 54, protocol: UDP, targetPort: dns}]}
---
{apiVersion: v1, kind: Endpoints, metadata: {name: manual, labels: {round: round-0}}, subsets: []}
---
{apiVersion: v1, kind: LimitRange, metadata: {name: limits, labels: {round: round-0}}, spec: {limits: [{type: PersistentVolumeClaim, max: {storage: 10240Mi}}]}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: quota, labels: {round: round-0}}, spec: {hard: {services.loadbalancers: "1000"}}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: $NS, labels: {round: round-0}}
spec: {storageClassName: $NS, accessModes: [ReadWriteOnce], capacity: {storage: 1024Mi}, hostPath: {path: /a}}
pulumi: {name: volume}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: claim, labels: {round: round-0}}
spec: {storageClassName: "${volume.spec.storageClassName}", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: pod, labels: {round: round-0}, annotations: {pulumi.com/skipAwait: "true"}}
spec: {containers: [{name: c, image: c, resources: {limits: {cpu: "0.5"}}}]}
---
{apiVersion: v1, kind: PodTemplate, metadata: {name: template}, template: {spec: {containers: [{name: c, image: "c:round-0"}]}}}
---
apiVersion: v1
kind: ReplicationController
metadata: {name: old}
spec: {replicas: 1, template: {metadata: {labels: {app: old}}, spec: {containers: [{name: c, image: "c:round-0"}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      hostNetwork: false
      containers:
        - name: web
          image: "web:round-0"
          env: [{name: EMPTY, value: ""}, {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}, {name: KEY, value: {"fn::secret": hush-round-0}}]
          envFrom: [{configMapRef: {name: "${auto.metadata.name}"}}]
          ports: [{containerPort: 80}]
          resources: {limits: {cpu: 1000m, memory: 2048Mi}}
          livenessProbe: {httpGet: {port: 80}, initialDelaySeconds: 0}
      volumes: [{name: tmp, emptyDir: {}}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, annotations: {pulumi.com/skipAwait: "true"}}
spec:
  replicas: 0
  serviceName: db
  selector: {matchLabels: {app: db}}
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: "db:round-0"}]}}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec: {selector: {matchLabels: {app: agent}}, template: {metadata: {labels: {app: agent}}, spec: {containers: [{name: c, image: "c:round-0"}]}}}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: set}
spec: {selector: {matchLabels: {app: set}}, template: {metadata: {labels: {app: set}}, spec: {containers: [{name: c, image: "c:round-0"}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: work, labels: {round: round-0}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: c}]}}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly}
spec: {schedule: "@yearly", jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: "c:round-0"}]}}}}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: scaler}
spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: round-0}, maxReplicas: 3}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: budget}, spec: {maxUnavailable: 1, selector: {matchLabels: {round: round-0}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: door, annotations: {pulumi.com/skipAwait: "true"}}
spec: {rules: [{host: round-0.example.com, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: front, port: {number: 53}}}}]}}]}
---
{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: $NS, labels: {round: round-0}}, spec: {controller: example.com/a}, pulumi: {name: ingress-class}}
---
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny}, spec: {podSelector: {}, ingress: [{ports: [{port: round-0}]}]}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: role}, rules: [{apiGroups: [""], resources: [pods], verbs: [get], resourceNames: [round-0]}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: binding}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: role}
subjects: [{kind: User, name: round-0}]
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS, labels: {round: round-0}}, rules: [{nonResourceURLs: [/a], verbs: [get]}], pulumi: {name: cluster-role}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: $NS}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: $NS}
subjects: [{kind: ServiceAccount, name: round-0, namespace: $NS}]
pulumi: {name: cluster-binding}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: $NS, labels: {round: round-0}}, provisioner: example.com/a, pulumi: {name: storage-class}}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: $NS}, value: 10, description: round-0, pulumi: {name: priority}}
---
{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: lease}, spec: {holderIdentity: round-0}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: $NS}
webhooks: [{name: none.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: "https://127.0.0.1:1/round-0"}}]
pulumi: {name: webhook}
