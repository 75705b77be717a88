package plan_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/plumbline-dev/plumbline/internal/ownership"
	"github.com/plumbline-dev/plumbline/internal/plan"
)

var (
	clientSideOwner = manager{"pulumi-kubernetes", "Update", ""}
	otherResource   = manager{"pulumi-kubernetes-5678", "Apply", ""}
)

// as meets the live object with no state: what we hold of it counts as last sent.
func (h *history) as(role plan.Role) *history {
	sent := plan.WrittenBy(h.Shape, h.Live, ownership.Read(h.Live, us.name).Only(us.name).Ours())
	if h.Role = role; role == plan.Patch {
		h.Declared = sent
	}
	return h.store(sent, plan.NewReceipt(h.Shape, sent, h.Live))
}

const note = "metadata.labels.note"

func patched(t *testing.T, owner manager) *history {
	return madeBy(t, owner, deployment).as(plan.Patch).declare(note, "ours").up()
}

func TestAPatchAnswersForItsOwnFieldsOnly(t *testing.T) {
	for _, owner := range []manager{applier, clientSideOwner, otherResource, creator} {
		patched(t, owner).edit(kubectl, image, "web:2").edit(kubectl, "metadata.labels.extra", "x").edit(owner, "metadata.labels.more", "x").plans().
			edit(kubectl, note, "theirs").plans("repair drift "+note+" by kubectl-edit").
			up().has(note, "ours").has(image, "web:2").has("metadata.labels.more", "x").plans()
	}
}

func TestAPatchRemovesOnlyWhatNobodyElseHolds(t *testing.T) {
	for _, owner := range []manager{applier, clientSideOwner, creator} {
		patched(t, owner).declare(team, "payments").up().declare("metadata.labels", "").up().has(note, "null").has(team, "payments")
		patched(t, owner).declare(podSpec+".containers", "[{name: web, env: [{name: A, value: a}]}, {name: side, image: side}]").up().
			declare("spec", "").up().has(image, "web:1").has(env+"[name=A]", "null").has(podSpec+".containers[name=side]", "null")
	}
}

func TestAPatchNeedsForceToChangeAnotherAppliersField(t *testing.T) {
	h := patched(t, otherResource).declare(replicas, "3").plans("add "+replicas, "conflict "+replicas+" by "+otherResource.name)
	h.Force = true
	h.up().has(replicas, "3").plans()
}

func TestAPatchNeverCreatesOrReplacesItsTarget(t *testing.T) {
	gone := patched(t, applier).delete().plans().plan()
	require.Equal(t, plan.Orphaned, gone.Fate)
	madeBy(t, creator, configMap).as(plan.Patch).declare("data.more", "a").up().declare("data.more", "b").plans("update data.more")
	selector := patched(t, creator).declare("spec.selector", "{matchLabels: {app: other}}").plan()
	require.Empty(t, selector.EditsThat(plan.Replaces))
	terminating := patched(t, applier).edit(nobody, "metadata.deletionTimestamp", "now").plans().plan()
	require.Equal(t, plan.Intact, terminating.Fate, "the Patch may be what removes a finalizer")
}

func TestAnAdopterTakesFieldsFromPulumiAndPeopleButNotFromOtherAppliers(t *testing.T) {
	for _, maker := range []manager{us, otherResource, clientSideOwner, creator} {
		h := madeBy(t, maker, configMap).as(plan.Adopter).declare("data.foo", "new")
		require.Empty(t, h.plan().EditsThat(plan.Replaces), maker)
		h.up().has("data.foo", "new")
	}
	conflicts := madeBy(t, applier, configMap).as(plan.Adopter).declare("data.foo", "new").plan().Conflicts
	require.Len(t, conflicts, 1)
	require.Equal(t, applier.name, conflicts[0].By.Name)
}

func TestAnAdopterRemovesOnlyWhatItWroteItself(t *testing.T) {
	for maker, want := range map[manager]string{us: "null", otherResource: "payments", clientSideOwner: "payments", creator: "payments"} {
		madeBy(t, maker, deployment).as(plan.Adopter).declare(team, "").up().has(team, want)
	}
}

func TestAnAdopterCannotChangeAnImmutableField(t *testing.T) {
	h := madeBy(t, creator, deployment).as(plan.Adopter)
	require.Empty(t, h.plan().EditsThat(plan.Replaces))
	require.NotEmpty(t, h.declare("spec.selector.matchLabels.app", "other").plan().EditsThat(plan.Replaces))
}
