package shape

import "github.com/plumbline-dev/plumbline/internal/tree"

var (
	quarterByQuarter = tree.Object{"type": "RollingUpdate", "rollingUpdate": tree.Object{"maxSurge": "25%", "maxUnavailable": "25%"}}
	fileMode         = tree.Object{"defaultMode": int64(0o644)}
	webhookDefaults  = tree.Object{
		"failurePolicy": "Fail", "matchPolicy": "Equivalent", "timeoutSeconds": int64(10), "reinvocationPolicy": "Never",
		"namespaceSelector": tree.Object{}, "objectSelector": tree.Object{},
	}
	containerDefaults = tree.Object{"terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File"}
)

// serverDefaults are constant defaults that the server's code has and its OpenAPI lacks, by type and field.
// Drift never depends on them. They keep defaults out of imported inputs, and keep the removal of a
// spelled-out default from replacing an object.
var serverDefaults = map[string]tree.Object{
	"PodSpec": {
		"dnsPolicy": "ClusterFirst", "restartPolicy": "Always", "schedulerName": "default-scheduler", "securityContext": tree.Object{},
		"terminationGracePeriodSeconds": int64(30), "enableServiceLinks": true, "priority": int64(0), "preemptionPolicy": "PreemptLowerPriority",
	},
	"Container":           containerDefaults,
	"EphemeralContainer":  containerDefaults,
	"Probe":               {"timeoutSeconds": int64(1), "periodSeconds": int64(10), "successThreshold": int64(1), "failureThreshold": int64(3)},
	"HTTPGetAction":       {"scheme": "HTTP", "path": "/"},
	"ObjectFieldSelector": {"apiVersion": "v1"},

	"ResourceFieldSelector":         {"divisor": "0"},
	"HostPathVolumeSource":          {"type": ""},
	"ConfigMapVolumeSource":         fileMode,
	"SecretVolumeSource":            fileMode,
	"DownwardAPIVolumeSource":       fileMode,
	"ProjectedVolumeSource":         fileMode,
	"ServiceAccountTokenProjection": {"expirationSeconds": int64(3600)},
	"PersistentVolumeClaimSpec":     {"volumeMode": "Filesystem"},
	"PersistentVolumeSpec":          {"volumeMode": "Filesystem", "persistentVolumeReclaimPolicy": "Retain"},

	"Secret":        {"type": "Opaque"},
	"NamespaceSpec": {"finalizers": []any{"kubernetes"}},
	"ServiceSpec": {
		"type": "ClusterIP", "sessionAffinity": "None", "internalTrafficPolicy": "Cluster", "externalTrafficPolicy": "Cluster",
		"ipFamilyPolicy": "SingleStack", "allocateLoadBalancerNodePorts": true,
	},
	"EndpointPort":      {"protocol": "TCP"},
	"NetworkPolicyPort": {"protocol": "TCP"},

	"DeploymentSpec": {"progressDeadlineSeconds": int64(600), "revisionHistoryLimit": int64(10), "strategy": quarterByQuarter},
	"DaemonSetSpec": {
		"revisionHistoryLimit": int64(10),
		"updateStrategy":       tree.Object{"type": "RollingUpdate", "rollingUpdate": tree.Object{"maxSurge": int64(0), "maxUnavailable": int64(1)}},
	},
	"StatefulSetSpec": {
		"revisionHistoryLimit": int64(10), "podManagementPolicy": "OrderedReady",
		"updateStrategy":                       tree.Object{"type": "RollingUpdate", "rollingUpdate": tree.Object{"partition": int64(0), "maxUnavailable": int64(1)}},
		"persistentVolumeClaimRetentionPolicy": tree.Object{"whenDeleted": "Retain", "whenScaled": "Retain"},
	},
	"JobSpec": {
		"backoffLimit": int64(6), "completionMode": "NonIndexed", "parallelism": int64(1), "suspend": false, "manualSelector": false,
		"podReplacementPolicy": "TerminatingOrFailed",
	},
	"CronJobSpec": {"concurrencyPolicy": "Allow", "suspend": false, "successfulJobsHistoryLimit": int64(3), "failedJobsHistoryLimit": int64(1)},

	"HorizontalPodAutoscalerSpec":  {"minReplicas": int64(1)},
	"StorageClass":                 {"reclaimPolicy": "Delete", "volumeBindingMode": "Immediate"},
	"PriorityClass":                {"preemptionPolicy": "PreemptLowerPriority"},
	"CustomResourceDefinitionSpec": {"conversion": tree.Object{"strategy": "None"}},
	"MutatingWebhook":              webhookDefaults,
	"ValidatingWebhook":            webhookDefaults,
	"RoleRef":                      {"apiGroup": "rbac.authorization.k8s.io"},
	"RuleWithOperations":           {"scope": "*"},
}

// IsDefault reports whether the server would put v in place of an omitted field.
func (t *Type) IsDefault(v any) bool {
	if object, isObject := v.(tree.Object); isObject && t.Default != nil {
		return t.Covers(t.Default, object) // older servers fill in less
	}
	return t.Default != nil && t.Equal(v, t.Default)
}
