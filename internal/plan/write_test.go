package plan_test

import (
	"testing"

	"github.com/plumbline-dev/plumbline/internal/plan"
)

func TestAnotherSpellingIsNoEdit(t *testing.T) {
	for _, c := range []struct{ path, before, after string }{
		{container + ".resources.limits", "{cpu: 1000m, memory: 2048Mi}", "{cpu: 1, memory: 2Gi}"},
		{container + ".ports", "[{containerPort: 80}]", "[{containerPort: 80, protocol: TCP}]"},
		{container + ".args", "", "[]"},
		{env, "[{name: A, value: ''}]", "[{name: A, valueFrom: null}]"},
		{env, "[{name: A}, {name: B}]", "[{name: B}, {name: A}]"},
		{"metadata.finalizers", "[a, b]", "[b, a]"},
		{"metadata.annotations", "{}", ""},
		{"spec.misspelt", "1", "2"},
	} {
		t.Run(c.path+" "+c.after, func(t *testing.T) {
			program(t, deployment).declare(c.path, c.before).create().declare(c.path, c.after).plans()
		})
	}
}

func TestPortsAreMatchedByNumberAndProtocol(t *testing.T) {
	h := deploy(t, object("v1", "Service", "spec: {ports: [{name: tcp, port: 53}]}"))
	for _, ports := range []string{
		"[{name: tcp, port: 53, protocol: TCP}, {name: udp, port: 53, protocol: UDP}]",
		"[{name: udp, port: 53, protocol: UDP}]",
	} {
		h.declare("spec.ports", ports).up().has("spec.ports", ports).plans()
	}
}

func TestAnItemWhoseKeyWasEditedIsPutBackNotDoubled(t *testing.T) {
	h := deploy(t, object("v1", "Service", "spec: {ports: [{port: 80}]}")).edit(kubectl, "spec.ports[0].port", "81")
	h.plans("repair drift spec.ports[port=80,protocol=TCP] by kubectl-edit")
	h.up().has("spec.ports", "[{port: 80, protocol: TCP}]").plans()
}

func TestOtherManagersItemsSurviveAWrite(t *testing.T) {
	h := program(t, deployment).declare(env, "[{name: A}, {name: B}]").create()
	h.edit(applier, env, "[{name: A}, {name: THEIRS}, {name: B}]").plans()
	h.declare(env, "[{name: B}, {name: C}]").up().has(env, "[{name: THEIRS}, {name: B}, {name: C}]")
	h.declare(env, "").up().has(env, "[{name: THEIRS}]").plans()
}

func TestOrderDriftsOnlyWhereItHasAMeaning(t *testing.T) {
	const inits = podSpec + ".initContainers"
	h := program(t, deployment).declare(env, "[{name: A}, {name: B}]").declare(inits, "[{name: a}, {name: b}]").create()
	h.edit(kubectl, env, "[{name: B}, {name: A}]").plans()
	h.edit(kubectl, inits, "[{name: b}, {name: a}]").plans("repair drift " + inits)
	h.up().has(inits, "[{name: a}, {name: b}]").has(env, "[{name: B}, {name: A}]").plans()
}

func TestRepeatedNamesAreWrittenAsDeclared(t *testing.T) {
	const twice = "[{name: A, value: first}, {name: A, value: second}]"
	h := program(t, deployment).declare(env, "[{name: A, value: only}]").create()
	h.declare(env, twice).up().has(env, twice).plans()
	h.declare(env, "[{name: A, value: only}]").up().has(env, "[{name: A, value: only}]").plans()
}

func TestADroppedFieldGoesUnlessItIsSomebodyElses(t *testing.T) {
	h := deploy(t, deployment).edit(controller, "metadata.labels.theirs", "kept").edit(autoscaler, replicas, "5").edit(kubectl, team, "edited")
	h.declare("metadata.labels", "").declare(replicas, "").plans("delete "+team, "delete metadata.labels.tier", "delete spec.replicas")
	h.up().has("metadata.labels", "{theirs: kept}").has(replicas, "5").plans()
}

func TestAWriteRemovesWhatWouldContradictIt(t *testing.T) {
	h := deploy(t, deployment).edit(nobody, "spec.strategy", "{type: RollingUpdate, rollingUpdate: {maxSurge: 25%}}")
	h.declare("spec.strategy.type", "Recreate").up().has("spec.strategy", "{type: Recreate}")

	h.declare(env, "[{name: A, value: declared}]").up()
	h.edit(kubectl, env, "[{name: A, valueFrom: {secretKeyRef: {key: k}}}]").up().has(env, "[{name: A, value: declared}]").plans()
}

func TestDroppingTheServiceAccountDropsItsDeprecatedTwin(t *testing.T) {
	h := program(t, deployment).declare(podSpec+".serviceAccountName", "robot").create().edit(nobody, podSpec+".serviceAccount", "robot")
	h.declare(podSpec+".serviceAccountName", "").up().has(podSpec+".serviceAccount", "")
}

func TestTheLastAppliedAnnotationOfVersion3GoesWithTheNextUpdate(t *testing.T) {
	const annotation = `metadata.annotations["` + plan.LastApplied + `"]`
	h := deploy(t, deployment).edit(manager{"pulumi-kubernetes", "Update", ""}, annotation, "copy").official().plans()
	h.declare(replicas, "3").up().has(annotation, "")
}

func TestWithoutASchemaDriftIsStillSeen(t *testing.T) {
	h := deploy(t, object("example.com/v1", "Widget", "spec: {size: 1, parts: [{id: a}]}")).plans()
	h.edit(kubectl, "spec.size", "2").edit(kubectl, "spec.parts[0].id", "b")
	h.plans("repair drift spec.size by kubectl-edit", "repair drift spec.parts by kubectl-edit")
	h.up().has("spec", "{size: 1, parts: [{id: a}]}").plans()
}

func TestStatusIsTheControllersToChange(t *testing.T) {
	deploy(t, object("example.com/v1", "Widget", "status: {phase: New}")).edit(controller, "status.phase", "Ready").plans()
}

func TestAHandAddedItemIsNotTakenForARename(t *testing.T) {
	h := program(t, deployment).declare(env, "[{name: A, value: 'true'}]").create()
	h.edit(kubectl, env, "[{name: A, value: 'true'}, {name: DEBUG, value: 'true'}]").edit(kubectl, env+"[name=A]", "")
	h.up().has(env+"[name=DEBUG].value", "'true'")
}

func TestAControllersItemIsNotTakenForARename(t *testing.T) {
	h := deploy(t, object("v1", "ServiceAccount", "secrets: [{name: ours}]"))
	h.edit(controller, "secrets", "[{name: ours}, {name: theirs}]").edit(kubectl, "secrets[name=ours]", "")
	h.up().has("secrets[name=theirs].name", "theirs")
}
