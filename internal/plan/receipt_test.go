package plan_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/testkit"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// mirror is a webhook that sends every image through a registry.
func mirror(o tree.Object) {
	for _, c := range tree.List(o, "spec", "template", "spec", "containers") {
		tree.Map(c)["image"] = "mirror/" + strings.TrimPrefix(tree.String(c, "image"), "mirror/")
	}
}

func TestAReceiptHoldsOnlyTheExceptions(t *testing.T) {
	h := program(t, deployment).admitting("spec.revisionHistoryLimit", "10").create()
	require.Empty(t, h.Receipt.Exceptions, "a default beside the declared fields is none")
	h = program(t, deployment).admitting(image, "mirror/web:1").create()
	require.Equal(t, []plan.Exception{{Path: testkit.Path(podSpec + ".containers[0].image"), Value: "mirror/web:1"}}, h.Receipt.Exceptions)
}

func TestAWebhooksRewriteIsNoDriftButAHandEditOfItIs(t *testing.T) {
	h := program(t, deployment)
	h.admit = mirror
	h.create().plans().refresh().plans()
	h.edit(kubectl, image, "web:2").refresh().plans("repair drift " + image + " by kubectl-edit")
	h.up().has(image, "mirror/web:1").plans()
}

func TestWhatAdmissionDoesToAWriteIsNoDrift(t *testing.T) {
	for name, c := range map[string]struct{ path, declared, answer string }{
		"it removes a field":             {team, "payments", ""},
		"it rounds a quantity":           {container + ".resources.limits.cpu", "0.0001", "1m"},
		"it drops an empty value":        {container + ".args", "[]", ""},
		"it defaults in an atomic list":  {podSpec + ".tolerations", "[{key: a}]", "[{key: a, operator: Equal}]"},
		"it extends an atomic list":      {podSpec + ".tolerations", "[{key: a}]", "[{key: a}, {key: b}]"},
		"it extends an atomic map":       {podSpec + ".nodeSelector", "{a: b}", "{a: b, zone: east}"},
		"it injects a keyed item":        {env, "[{name: A}]", "[{name: PROXY}, {name: A}]"},
		"it removes a keyed item":        {env, "[{name: A}, {name: B}]", "[{name: B}]"},
		"it reorders what is in order":   {podSpec + ".initContainers", "[{name: a}, {name: b}]", "[{name: b}, {name: a}]"},
		"it fills in an empty object":    {"spec.strategy", "{}", "{type: RollingUpdate}"},
		"it defaults a declared nothing": {container + ".imagePullPolicy", "''", "Always"},
	} {
		t.Run(name, func(t *testing.T) {
			h := program(t, deployment).declare(c.path, c.declared).admitting(c.path, c.answer).create()
			h.plans().refresh().plans()
			h.declare(replicas, "3").plans("update spec.replicas").up().plans()
		})
	}
}

func TestADeclaredEmptyListCanDrift(t *testing.T) {
	h := program(t, object("networking.k8s.io/v1", "NetworkPolicy", "spec: {podSelector: {}, ingress: []}")).admitting("spec.ingress", "").create()
	h.admit = func(tree.Object) {}
	h.plans().edit(kubectl, "spec.ingress", "[{}]").plans("repair drift spec.ingress by kubectl-edit")
	h.up().has("spec.ingress", "[]").plans()
}

func TestAWriteThatStateMissedIsUndone(t *testing.T) {
	h := deploy(t, deployment).edit(us, "metadata.labels.lost", "label").plans("repair stray metadata.labels.lost")
	h.refresh().refresh().plans("repair stray metadata.labels.lost")
	h.up().has("metadata.labels.lost", "").plans()
}

func TestOfficialStateYieldsAReceipt(t *testing.T) {
	h := program(t, deployment)
	h.admit = mirror
	h.create().official().plans()
	h.edit(kubectl, replicas, "5").plans("repair drift spec.replicas by kubectl-edit")
	h.edit(controller, replicas, "6").plans("shared spec.replicas by operator") // it may always have done so
}

func TestDriftInOfficialOutputsIsNotTakenForTheServersAnswer(t *testing.T) {
	deploy(t, deployment).edit(kubectl, image, "web:2").official().plans("repair drift " + image + " by kubectl-edit")
}

func TestDriftThatTheOfficialRefreshCopiedIntoInputsIsNoProgramChange(t *testing.T) {
	h := deploy(t, configMap).edit(kubectl, "data.foo", "edited")
	h.Sent = testkit.With(h.Sent, "data.foo", "edited")
	h.official().plans("repair drift data.foo by kubectl-edit").up().has("data.foo", "bar").plans()
}

func TestAnInsertedItemDoesNotForgetARepair(t *testing.T) {
	h := program(t, deployment).declare(env, "[{name: A, value: a}]").create().edit(controller, env+"[name=A].value", "c").up()
	h.declare(env, "[{name: Z, value: z}, {name: A, value: a}]").up()
	h.edit(controller, env+"[name=A].value", "c").plans("shared " + env + "[name=A].value by operator")
}
