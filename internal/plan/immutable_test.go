package plan_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/shape"
	"github.com/plumbline-dev/plumbline/internal/testkit"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

func TestOnlyAKnownChangeToAnImmutableFieldReplaces(t *testing.T) {
	var (
		secret  = object("v1", "Secret", "type: Opaque, data: {key: YQ==}")
		service = object("v1", "Service", "spec: {clusterIP: 10.0.0.1, type: ClusterIP}")
		job     = object("batch/v1", "Job", "spec: {parallelism: 1, completions: 2}")
		pod     = object("v1", "Pod", "spec: {containers: [{name: web, image: a, workingDir: /a}]}")
		claim   = object("v1", "PersistentVolumeClaim", "spec: {storageClassName: fast, resources: {requests: {storage: 1Gi}}}")
		class   = object("networking.k8s.io/v1", "IngressClass", "spec: {controller: a}")
	)
	for _, c := range []struct{ object, op, path, value, effect string }{
		{deployment, "update ", "metadata.name", "other", " replaces"},
		{deployment, "update ", "metadata.namespace", "other", " replaces"},
		{deployment, "update ", "spec.selector.matchLabels.app", "other", " replaces"},
		{deployment, "update ", "apiVersion", "apps/v2", ""},
		{configMap, "update ", "data.foo", "new", " replaces"},
		{configMap, "add ", "data.more", "new", " replaces"},
		{configMap, "delete ", "data.foo", "", " replaces"},
		{secret, "update ", "data.key", "Yg==", " replaces"},
		{secret, "update ", "type", "kubernetes.io/tls", " replaces"},
		{secret, "delete ", "type", "", ""}, // the default is the same
		{service, "update ", "spec.clusterIP", "None", " replaces"},
		{service, "delete ", "spec.clusterIP", "", ""}, // any address will do
		{service, "update ", "spec.type", "NodePort", ""},
		{job, "update ", "spec.completions", "3", " replaces"},
		{job, "update ", "spec.parallelism", "2", ""},
		{pod, "update ", "spec.containers[name=web].workingDir", "/b", " replaces"},
		{pod, "update ", "spec.containers[name=web].image", "b", ""},
		{claim, "update ", "spec.storageClassName", "slow", " replaces"},
		{claim, "update ", "spec.resources.requests.storage", "2Gi", ""},
		{claim, "add ", "spec.volumeName", "volume", ""},
		{class, "update ", "spec.controller", "b", " replaces"},

		{claim, "update ", "spec.storageClassName", "UNKNOWN", " may replace"},
		{configMap, "update ", "data", "UNKNOWN", " may replace"},
		{deployment, "update ", "metadata.name", "UNKNOWN", " may replace"},
		{deployment, "update ", "spec", "UNKNOWN", " may replace"},
		{deployment, "update ", image, "UNKNOWN", ""},
	} {
		t.Run(tree.String(testkit.Object(c.object), "kind")+" "+c.op+c.path+" "+c.value, func(t *testing.T) {
			deploy(t, c.object).declare(c.path, c.value).plans(c.op + c.path + c.effect)
		})
	}
}

func TestDeclaringTheLiveValueReplacesNothing(t *testing.T) {
	h := program(t, object("v1", "Service", "spec: {type: ClusterIP}")).admitting("spec.clusterIP", "10.0.0.1").create()
	h.declare("spec.clusterIP", "10.0.0.1").plans("add spec.clusterIP")
	deploy(t, configMap).edit(kubectl, "data.foo", "new").declare("data.foo", "new").plans("update data.foo")
}

func TestDriftedDataIsRepairedInPlace(t *testing.T) {
	h := deploy(t, configMap).edit(kubectl, "data.foo", "edited").plans("repair drift data.foo by kubectl-edit")
	h.refresh().plans("repair drift data.foo by kubectl-edit").up().has("data.foo", "bar").plans()
}

func TestMutableDataIsUpdatedInPlaceUnlessMarkedImmutable(t *testing.T) {
	h := deploy(t, configMap)
	h.MutableData = true
	h.declare("data.foo", "new").plans("update data.foo").up()
	h.declare("immutable", "true").plans("add immutable").up()
	h.declare("data.foo", "newer").plans("update data.foo replaces")
}

func TestDriftThatTheServerHasFrozenOnlyWarns(t *testing.T) {
	h := deploy(t, configMap).edit(kubectl, "data.foo", "edited").edit(controller, "immutable", "true")
	h.plans("irreversible data.foo by kubectl-edit").declare(team, "payments").up().has("data.foo", "edited")
}

func TestAnImmutableFieldKeepsWhatAdmissionMadeOfIt(t *testing.T) {
	h := program(t, object("batch/v1", "Job", "spec: {template: {spec: {containers: [{name: web, image: 'web:1'}]}}}"))
	h.admit = mirror
	h.create().admit = func(tree.Object) {} // the webhook acts on creation only
	h.declare(team, "payments").up().has(image, "mirror/web:1").plans()
}

func TestACRDsTransitionRuleForbidsButNeverReplaces(t *testing.T) {
	h := program(t, object("example.com/v1", "Widget", "spec: {size: 1}"))
	h.Shape = testkit.CustomType("{size: {type: integer}, zone: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}}")
	h.create().declare("spec.zone", "east").plans("add spec.zone").up() // the rule needs an old value
	h.declare("spec.zone", "west").plans("update spec.zone forbidden")
	h.declare("spec.zone", "UNKNOWN").plans("update spec.zone")
}

// A misspelt row would never match, and nothing else would show it without a server.
func TestEveryImmutableRowNamesARealField(t *testing.T) {
	for name, rows := range plan.Immutables {
		kind := schema.ParseGroupKind(name).WithVersion("v1")
		for _, row := range rows {
			require.NotSame(t, shape.Untyped, testkit.Type(kind.GroupVersion().String(), kind.Kind, row.Path), "%s %s", name, row.Path)
		}
	}
}

func TestAnUnknownInANewListNeverReplaces(t *testing.T) {
	h := program(t, object("storage.k8s.io/v1", "CSIDriver", "spec: {attachRequired: true}")).admitting("spec.volumeLifecycleModes", "[Persistent]").create()
	require.Empty(t, h.declare("spec.volumeLifecycleModes", "[UNKNOWN]").plan().EditsThat(plan.Replaces))
}

func TestAnUnknownParallelismNeverReplaces(t *testing.T) {
	h := deploy(t, object("batch/v1", "Job", "spec: {completionMode: Indexed, parallelism: 1, completions: 1}"))
	require.Empty(t, h.declare("spec.completions", "2").declare("spec.parallelism", "UNKNOWN").plan().EditsThat(plan.Replaces))
}

func TestAnUnknownServiceTypeNeverReplaces(t *testing.T) {
	h := deploy(t, object("v1", "Service", "spec: {clusterIP: None, type: ClusterIP}"))
	require.Empty(t, h.declare("spec.clusterIP", "").declare("spec.type", "UNKNOWN").plan().EditsThat(plan.Replaces))
}

func TestDroppingASpelledOutDefaultReplacesNothing(t *testing.T) {
	h := program(t, object("v1", "PersistentVolume", "spec: {hostPath: {path: /a, type: ''}}")).admitting("spec.hostPath.type", "''").create()
	require.Empty(t, h.declare("spec.hostPath.type", "").plan().EditsThat(plan.Replaces))
}

func TestDroppingAClaimTemplatesDefaultReplacesNothing(t *testing.T) {
	const mode = "spec.volumeClaimTemplates[0].spec.volumeMode"
	h := program(t, object("apps/v1", "StatefulSet", "spec: {volumeClaimTemplates: [{metadata: {name: d}, spec: {storageClassName: a}}]}")).admitting(mode, "Filesystem").create()
	h.declare(mode, "Filesystem").plans("add " + mode).up()
	require.Empty(t, h.declare(mode, "").plan().EditsThat(plan.Replaces))
}

func TestReorderingInAJobReplaces(t *testing.T) {
	const inits = podSpec + ".initContainers"
	h := deploy(t, object("batch/v1", "Job", "spec: {template: {spec: {initContainers: [{name: a, image: i}, {name: b, image: i}]}}}"))
	require.NotEmpty(t, h.declare(inits, "[{name: b, image: i}, {name: a, image: i}]").plan().EditsThat(plan.Replaces))
}
