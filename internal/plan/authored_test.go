package plan_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/testkit"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// madeBy starts the history of an object that somebody else has made.
func madeBy(t require.TestingT, by manager, text string) *history {
	h := program(t, text)
	h.write(by, testkit.With(h.Declared, "metadata.uid", "first"), h.Declared)
	return h
}

func (h *history) imports(want tree.Object) {
	require.Equal(h.t, want, plan.Imported(h.Shape, h.Live))
}

var creator = manager{"kubectl-create", "Update", ""}

func TestImportLeavesOutADefaultUnlessItWasApplied(t *testing.T) {
	for _, c := range [][3]string{
		{deployment, "spec.revisionHistoryLimit", "10"},
		{deployment, "spec.strategy", "{type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 25%}}"},
		{deployment, podSpec + ".dnsPolicy", "ClusterFirst"},
		{deployment, container + ".imagePullPolicy", "IfNotPresent"},
		{object("v1", "Pod", "spec: {containers: [{name: web, image: 'registry:5000/web'}]}"), "spec.containers[0].imagePullPolicy", "Always"},
		{object("v1", "Pod", "spec: {containers: [{name: web, image: 'web@sha256:00'}]}"), "spec.containers[0].imagePullPolicy", "IfNotPresent"},
		{object("v1", "Service", "spec: {ports: [{port: 80}]}"), "spec.ports[0]", "{port: 80, protocol: TCP, targetPort: 80}"},
	} {
		spelled := testkit.With(testkit.Object(c[0]), c[1], c[2])
		created, applied := program(t, c[0]), program(t, c[0])
		created.write(creator, tree.CloneObject(spelled), spelled)
		created.imports(testkit.Object(c[0]))
		applied.write(applier, tree.CloneObject(spelled), spelled)
		applied.imports(spelled)
	}
}

func TestImportKeepsEmptyValuesThatMeanSomething(t *testing.T) {
	for _, text := range []string{
		object("apps/v1", "Deployment", "spec: {replicas: 0}"),
		object("v1", "Pod", "spec: {automountServiceAccountToken: false, volumes: [{name: tmp, emptyDir: {}}]}"),
		object("v1", "Pod", "spec: {containers: [{name: web, image: web, imagePullPolicy: IfNotPresent, args: [a, '']}]}"),
		object("v1", "ConfigMap", "data: {blank: ''}"),
		object("networking.k8s.io/v1", "NetworkPolicy", "spec: {policyTypes: [Ingress, Egress], ingress: [{}, {from: [{namespaceSelector: {}}]}]}"),
		object("policy/v1", "PodDisruptionBudget", "spec: {selector: {}, maxUnavailable: 0}"), // no selector would select no pod
		object("example.com/v1", "Widget", "spec: {enabled: false, size: 0, tags: []}"),
	} {
		madeBy(t, creator, text).imports(testkit.Object(text))
	}
}

func TestImportTakesWhatPeopleAndTheirToolsHold(t *testing.T) {
	want := testkit.With(testkit.With(testkit.Object(deployment), replicas, ""), team, "search")
	madeBy(t, applier, deployment).edit(kubectl, team, "search").edit(autoscaler, replicas, "5").
		edit(nobody, "spec.minReadySeconds", "5").
		edit(manager{"kube-controller-manager", "Update", ""}, "metadata.annotations", "{set-by: the cluster}").
		edit(controller, "status", "{replicas: 5}").
		edit(controller, "metadata.ownerReferences", "[{uid: parent}]").
		edit(kubectl, `spec.template.metadata.annotations["kubectl.kubernetes.io/restartedAt"]`, "today").
		imports(want)
}

func TestImportTakesEverythingIfNoPersonHoldsAnything(t *testing.T) {
	madeBy(t, nobody, configMap).imports(testkit.Object(configMap))
	madeBy(t, manager{"kube-controller-manager", "Update", ""}, configMap).imports(testkit.Object(configMap))
}

func TestImportTakesClientSideApplyForApplied(t *testing.T) {
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: it}, type: Opaque, data: {a: eA==}}"
	clientSide := manager{"kubectl-client-side-apply", "Update", ""}
	lastApplied := `metadata.annotations["` + plan.LastApplied + `"]`
	madeBy(t, clientSide, secret).edit(clientSide, lastApplied, `'{"type": "Opaque"}'`).imports(testkit.Object(secret))
	madeBy(t, clientSide, secret).edit(clientSide, lastApplied, "garbled").imports(testkit.With(testkit.Object(secret), "type", ""))
}
