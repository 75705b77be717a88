package plan_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/plumbline-dev/plumbline/internal/plan"
)

func TestTheHolderDecidesWhoseFieldItIs(t *testing.T) {
	for name, c := range map[string]struct {
		by         manager
		plan, left string
	}{
		"nobody":                  {nobody, "repair drift spec.replicas", "2"},
		"ours":                    {us, "repair drift spec.replicas", "2"},
		"our old name":            {manager{"pulumi-kubernetes", "Update", ""}, "repair drift spec.replicas", "2"},
		"kubectl edit":            {kubectl, "repair drift spec.replicas by kubectl-edit", "2"},
		"kubectl scale":           {manager{"kubectl", "Update", "scale"}, "repair drift spec.replicas by kubectl", "2"},
		"kubectl as an applier":   {manager{"kubectl", "Apply", ""}, "repair drift spec.replicas by kubectl", "2"},
		"another, by Update":      {controller, "repair drift spec.replicas by operator", "2"},
		"another applier":         {applier, "shared spec.replicas by argocd", "5"},
		"a Patch of this product": {manager{us.name + "5", "Apply", ""}, "shared spec.replicas by pulumi-kubernetes-12345", "5"},
		"an autoscaler":           {autoscaler, "shared spec.replicas by kube-controller-manager", "5"},
	} {
		t.Run(name, func(t *testing.T) {
			h := deploy(t, deployment).edit(c.by, replicas, "5").plans(c.plan)
			h.refresh().plans(c.plan)
			h.up().has(replicas, c.left)
		})
	}
}

func TestARemovedFieldIsDrift(t *testing.T) {
	h := deploy(t, deployment).edit(applier, team, "").plans("repair drift " + team)
	h.up().has(team, "payments").plans()
	h.edit(kubectl, "metadata.labels", "").plans("repair drift "+team, "repair drift metadata.labels.tier")
}

func TestAnEmptyStringIsAPlaceholderForAController(t *testing.T) {
	h := program(t, deployment).declare(team, "''").create()
	h.edit(controller, team, "injected").plans("shared " + team + " by operator")
	h.edit(kubectl, team, "typed").plans("repair drift " + team + " by kubectl-edit")
}

func TestAControllerThatUndoesARepairSharesTheField(t *testing.T) {
	h := deploy(t, deployment).edit(controller, replicas, "5").up().has(replicas, "2")
	h.declare(image, "web:2").up().refresh()
	h.edit(controller, replicas, "5").plans("shared spec.replicas by operator")
	h.edit(manager{"stranger", "Update", ""}, replicas, "6").plans("repair drift spec.replicas by stranger")
}

func TestAPersonWhoUndoesARepairStillDrifts(t *testing.T) {
	h := deploy(t, deployment).edit(kubectl, replicas, "5").up()
	h.edit(kubectl, replicas, "5").plans("repair drift spec.replicas by kubectl-edit")
}

func TestASharedFieldIsLeftAloneWhileOthersAreUpdated(t *testing.T) {
	const shared = "shared spec.replicas by kube-controller-manager"
	h := deploy(t, deployment).edit(autoscaler, replicas, "3")
	h.declare(image, "web:2").plans("update "+image, shared)
	h.up().has(image, "web:2").has(replicas, "3").plans(shared)
	h.edit(kubectl, replicas, "4").up().has(replicas, "2")
}

func TestChangingASharedFieldConflictsUnlessForced(t *testing.T) {
	h := deploy(t, deployment).edit(applier, replicas, "3")
	h.declare(replicas, "3").plans("update spec.replicas") // agreeing is no conflict
	h.declare(replicas, "4").plans("update spec.replicas", "conflict spec.replicas by argocd")
	h.Force = true
	h.up().has(replicas, "4").plans()
}

func TestDeclaringAnotherAppliersFieldConflicts(t *testing.T) {
	h := deploy(t, deployment).edit(applier, "spec.minReadySeconds", "5")
	h.declare("spec.minReadySeconds", "9").plans("add spec.minReadySeconds", "conflict spec.minReadySeconds by argocd")
}

func TestUnheldZeroReplicasAreSharedOnlyUnderAnAutoscaler(t *testing.T) {
	h := deploy(t, deployment)
	require.False(t, plan.ScaledToZero(h.Declared, h.Live))
	h.edit(nobody, replicas, "0").plans("repair drift spec.replicas")
	require.True(t, plan.ScaledToZero(h.Declared, h.Live))
	h.Autoscaled = true
	h.plans("shared spec.replicas by an autoscaler").up().has(replicas, "0")
}

func TestAClaimGrownByHandKeepsItsSize(t *testing.T) {
	const size = "spec.resources.requests.storage"
	const grown = "irreversible " + size + " by kubectl-edit"
	h := deploy(t, object("v1", "PersistentVolumeClaim", "spec: {resources: {requests: {storage: 1Gi}}}"))
	h.edit(kubectl, size, "2Gi").plans(grown)
	h.declare(team, "payments").up().has(size, "2Gi").plans(grown)
	h.declare(size, "3Gi").up().has(size, "3Gi").plans()
}

func TestFieldsAddedByHandAreOnlyReported(t *testing.T) {
	h := deploy(t, deployment)
	h.edit(controller, "metadata.annotations.revision", "'1'").edit(kubectl, "status.replicas", "2")
	h.edit(kubectl, `spec.template.metadata.annotations["kubectl.kubernetes.io/restartedAt"]`, "now")
	h.edit(kubectl, `metadata.annotations["`+plan.LastApplied+`"]`, "copy").plans()
	h.edit(kubectl, "metadata.labels.debug", "'1'").plans("added metadata.labels.debug by kubectl-edit")
	h.declare(image, "web:2").up().has("metadata.labels.debug", "'1'")
}

func TestAFindingCarriesBothValues(t *testing.T) {
	finding := deploy(t, deployment).edit(kubectl, image, "web:2").plan().Findings[0]
	require.Equal(t, []any{"web:2", "web:1"}, []any{finding.Live, finding.Declared})
}
