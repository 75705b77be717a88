# How kwok plays nodes and pods. A pod's first image decides its fate:
#   missing:*  cannot be pulled
#   crash:*    exits with code 3
#   any other  becomes ready or, in a Job, succeeds
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: node-ready}
spec:
  resourceRef: {apiGroup: v1, kind: Node}
  selector:
    matchExpressions:
      - {key: '.status.conditions.[] | select(.type == "Ready") | .status', operator: NotIn, values: ["True"]}
  next:
    statusTemplate: |
      conditions: [{type: Ready, status: "True", lastHeartbeatTime: {{ Now | Quote }}, lastTransitionTime: {{ Now | Quote }}}]
      allocatable: &room {cpu: 1M, memory: 1Pi, pods: 1M}
      capacity: *room
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-start}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - {key: .status.startTime, operator: DoesNotExist}
  next:
    statusTemplate: |
      {{ $first := index .spec.containers 0 }}
      {{ $inJob := false }}{{ range .metadata.ownerReferences }}{{ $inJob = eq .kind "Job" }}{{ end }}
      startTime: {{ Now | Quote }}
      containerStatuses:
        - name: {{ $first.name | Quote }}
          image: {{ $first.image | Quote }}
      {{ if hasPrefix "missing:" $first.image }}
          state: {waiting: {reason: ImagePullBackOff, message: "no image {{ $first.image }}"}}
      {{ else if hasPrefix "crash:" $first.image }}
          state: {terminated: {exitCode: 3, reason: Error}}
      phase: Failed
      {{ else if $inJob }}
          state: {terminated: {exitCode: 0, reason: Completed}}
      phase: Succeeded
      {{ else }}
          ready: true
          state: {running: {startedAt: {{ Now | Quote }}}}
      phase: Running
      conditions: [{type: Ready, status: "True", lastTransitionTime: {{ Now | Quote }}}]
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-end}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions: [{key: .metadata.deletionTimestamp, operator: Exists}]
  next: {delete: true}
