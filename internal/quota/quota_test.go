package quota

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/plumbline-dev/plumbline/internal/testkit"
)

func TestOnlyWhatThePredecessorHoldsIsFreed(t *testing.T) {
	const (
		pod = `{apiVersion: v1, kind: Pod, spec: {
			initContainers: [{name: setup, resources: {requests: {memory: 1Gi}}}],
			containers: [{name: a, resources: {requests: {cpu: 100m, memory: 1Mi}, limits: {cpu: 2}}}, {name: b, resources: {requests: {cpu: 200m}}}]}}`
		finished  = `{apiVersion: v1, kind: Pod, status: {phase: Succeeded}}`
		claim     = `{apiVersion: v1, kind: PersistentVolumeClaim, spec: {storageClassName: slow, resources: {requests: {storage: 5Gi}}}}`
		service   = `{apiVersion: v1, kind: Service, spec: {type: NodePort, ports: [{port: 1, nodePort: 30001}, {port: 2, nodePort: 30002}]}}`
		configMap = `{apiVersion: v1, kind: ConfigMap}`
		devices   = `{apiVersion: resource.k8s.io/v1, kind: ResourceClaim}`
		misshapen = `{apiVersion: v1, kind: Pod, spec: 1}`
	)
	for _, c := range []struct {
		predecessor, entry, used, limit string
		fits, tooMuch                   string
	}{
		{pod, "requests.cpu", "900m", "1", "400m", "401m"},
		{pod, "cpu", "900m", "1", "400m", "401m"},
		{pod, "limits.cpu", "4", "4", "2", "2001m"},
		{pod, "requests.memory", "2Gi", "2Gi", "1Gi", "1025Mi"},
		{pod, "requests.example.com/gpu", "1", "2", "1", "2"},
		{pod, "requests.cpu", "100m", "1", "1", "1001m"}, // the quota has not counted it
		{pod, "pods", "3", "3", "1", "2"},
		{finished, "pods", "3", "3", "0", "1"},
		{finished, "count/pods", "3", "3", "1", "2"},
		{claim, "requests.storage", "9Gi", "10Gi", "6Gi", "7Gi"},
		{claim, "slow.storageclass.storage.k8s.io/requests.storage", "9Gi", "10Gi", "6Gi", "7Gi"},
		{claim, "fast.storageclass.storage.k8s.io/requests.storage", "9Gi", "10Gi", "1Gi", "2Gi"},
		{claim, "fast.storageclass.storage.k8s.io/persistentvolumeclaims", "2", "2", "0", "1"},
		{claim, "persistentvolumeclaims", "2", "2", "1", "2"},
		{service, "services.nodeports", "5", "5", "2", "3"},
		{service, "services.loadbalancers", "1", "1", "0", "1"},
		{service, "services", "5", "5", "1", "2"},
		{configMap, "configmaps", "6", "5", "0", "1"}, // the quota was lowered
		{devices, "gpu.deviceclass.resource.k8s.io/devices", "4", "4", "4", "5"},
		{misshapen, "requests.cpu", "1", "1", "1", "2"},
	} {
		predecessor := testkit.Object(c.predecessor)
		refusal := func(requested string) string {
			return fmt.Sprintf("exceeded quota: q, requested: %[1]s=%[2]s, used: %[1]s=%[3]s, limited: %[1]s=%[4]s", c.entry, requested, c.used, c.limit)
		}
		require.False(t, StillExceeded(refusal(c.fits), predecessor), refusal(c.fits))
		require.True(t, StillExceeded(refusal(c.tooMuch), predecessor), refusal(c.tooMuch))
	}
}

func TestEveryEntryOfARefusalMustFit(t *testing.T) {
	pod := testkit.Object("{apiVersion: v1, kind: Pod}")
	require.True(t, StillExceeded("requested: pods=1,requests.cpu=1, used: pods=2,requests.cpu=1, limited: pods=2,requests.cpu=1", pod))
	require.False(t, StillExceeded("exceeded quota, in other words", pod))
}
