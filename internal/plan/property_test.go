package plan_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/testkit"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// slot is a place in a Deployment, with the values that a program or an editor may put there.
type slot struct {
	path   string
	values []string
}

var slots = []slot{
	{replicas, []string{"", "0", "3"}},
	{"spec.paused", []string{"", "false", "true"}},
	{"spec.strategy", []string{"", "{type: Recreate}", "{type: RollingUpdate, rollingUpdate: {maxSurge: 1}}"}},
	{"metadata.labels", []string{"", "{}", "{team: a}", "{team: '', tier: b}"}},
	{"metadata.finalizers", []string{"", "[a]", "[b, a]"}},
	{image, []string{"web:1", "web:2"}},
	{container + ".args", []string{"", "[]", "[a]", "[b, a]"}},
	{container + ".resources", []string{"", "{limits: {cpu: 500m}}", "{limits: {cpu: 0.5, memory: 1Gi}}"}},
	{container + ".ports", []string{
		"", "[{containerPort: 53}]", "[{containerPort: 80, name: web}]", "[{containerPort: 53, protocol: UDP}, {containerPort: 53}]",
	}},
	{env, []string{
		"", "[{name: A, value: a}]", "[{name: B, value: b}, {name: A}]", "[{name: A, valueFrom: {secretKeyRef: {key: k}}}]",
		"[{name: A, value: a}, {name: B, value: $(A)}]",
	}},
	{podSpec + ".initContainers", []string{"", "[{name: a, image: a}, {name: b, image: b}]", "[{name: b, image: b}, {name: a, image: c}]"}},
	{podSpec + ".volumes", []string{"", "[{name: v, emptyDir: {}}]", "[{name: v, configMap: {name: c}}]"}},
	{podSpec + ".tolerations", []string{"", "[{key: a}]", "[{key: b, operator: Exists}, {key: a}]"}},
	{podSpec + ".nodeSelector", []string{"", "{a: b}", "{a: c, d: e}"}},
}

// admission respells, defaults inside an atomic list, and rewrites images.
func (h *history) admission(o tree.Object) {
	o["spec"] = h.Shape.Field("spec").Canonical(o["spec"])
	for _, toleration := range tree.List(testkit.Path(podSpec + ".tolerations").In(o)) {
		if tree.Get(toleration, "operator") == nil {
			tree.Map(toleration)["operator"] = "Equal"
		}
	}
	mirror(o)
}

func someSlots(t *rapid.T, do func(path, value string)) {
	for range rapid.IntRange(0, 6).Draw(t, "changes") {
		s := rapid.SampledFrom(slots).Draw(t, "slot")
		do(s.path, rapid.SampledFrom(s.values).Draw(t, "value"))
	}
}

func (h *history) redeclared(t *rapid.T) *history {
	someSlots(t, func(path, value string) { h.declare(path, value) })
	return h
}

func (h *history) editedBy(t *rapid.T, editors ...manager) *history {
	someSlots(t, func(path, value string) { h.edit(rapid.SampledFrom(editors).Draw(t, "editor"), path, value) })
	if rapid.Bool().Draw(t, "refresh") {
		h.refresh()
	}
	return h
}

func anyDeployment(t *rapid.T) *history {
	h := program(t, deployment)
	for _, s := range slots {
		h.declare(s.path, rapid.SampledFrom(s.values).Draw(t, s.path))
	}
	h.admit, h.Force = h.admission, true
	h.Policy = rapid.SampledFrom([]plan.Policy{plan.Repair, plan.Warn}).Draw(t, "policy")
	return h.create()
}

var everybody = []manager{kubectl, controller, applier, nobody}

func TestAnUntouchedObjectPlansNothing(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		h := anyDeployment(t).plans().refresh().plans()
		before := h.Live
		h.up().plans()
		require.Equal(t, before["spec"], h.Live["spec"])
		h.official().plans()
	})
}

func TestMakeIsPure(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		h := anyDeployment(t).editedBy(t, everybody...).redeclared(t)
		if rapid.Bool().Draw(t, "official") {
			h.official()
		}
		snapshot := func() any {
			documents := []any{h.Sent, h.Declared, h.Recorded, h.Live}
			for _, exception := range h.Receipt.Exceptions {
				documents = append(documents, exception.Path.String(), exception.Value)
			}
			return tree.Clone(documents)
		}
		before, first := snapshot(), h.plan()
		first.ReceiptFor(first.Write.Result(h.Shape, h.Live))
		require.Equal(t, before, snapshot())
		second := h.plan()
		require.Equal(t, []any{first.Edits, first.Findings, first.Write}, []any{second.Edits, second.Findings, second.Write})
	})
}

func TestOneUpdateConverges(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		h := anyDeployment(t)
		for range 2 {
			p := h.editedBy(t, everybody...).redeclared(t).up().plan()
			require.False(t, p.Changes(), "edits %v, findings %v", p.Edits, p.Findings)
		}
	})
}

// A fresh create is the oracle: convergence alone would also hold for a receipt that hid the difference.
func TestAnUpdateLeavesWhatACreateWould(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		h, fresh := anyDeployment(t).redeclared(t).up(), program(t, deployment)
		fresh.Declared, fresh.admit = h.Declared, fresh.admission
		want, got := testkit.With(fresh.create().Live, "metadata.managedFields", ""), testkit.With(h.Live, "metadata.managedFields", "")
		require.True(t, h.Shape.Equal(want, got), "want %v\ngot  %v", want, got)
	})
}

func TestARepairBringsBackEveryDeclaredValue(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		h := anyDeployment(t)
		created := h.fields(h.Live)
		h.Policy = plan.Repair
		if h.editedBy(t, kubectl).plan().Changes() {
			h.up()
		}
		live := h.fields(h.Live)
		for name, field := range created {
			if !tree.IsZero(field.value) {
				require.Equal(t, field.value, live[name].value, name)
			}
		}
	})
}

func TestDriftAloneGivesNoEdits(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		h := anyDeployment(t)
		h.Force = false
		p := h.editedBy(t, everybody...).plan()
		require.Empty(t, p.Edits)
		require.Empty(t, p.Conflicts)
	})
}

func TestAnUnknownNeverReplaces(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		h := anyDeployment(t).editedBy(t, everybody...)
		h.Kind.Group, h.Kind.Kind = "batch", "Job" // whose whole template is immutable
		var paths []tree.Path
		tree.Leaves(h.Declared, nil, func(path tree.Path, _ any) { paths = append(paths, path) })
		slices.SortFunc(paths, func(a, b tree.Path) int { return strings.Compare(a.String(), b.String()) })
		path := rapid.SampledFrom(paths).Draw(t, "leaf")
		path = path[:rapid.IntRange(1, len(path)).Draw(t, "depth")]
		p := h.declare(path.String(), "UNKNOWN").plan()
		require.NotEmpty(t, p.Edits)
		require.Empty(t, p.EditsThat(plan.Replaces))
	})
}

func TestIgnoredPathsAreNeverWritten(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		path := testkit.Path(rapid.SampledFrom(slots).Draw(t, "ignored").path)
		h := anyDeployment(t).ignoring(path.Positional()).editedBy(t, everybody...).redeclared(t)
		p := h.plan()
		for _, edit := range p.Edits {
			require.False(t, edit.Path.HasPrefix(path), edit.Path)
		}
		for _, finding := range p.Findings {
			require.False(t, finding.Path.HasPrefix(path), finding.Path)
		}
		before, after := path.In(h.Live), path.In(p.Write.Result(h.Shape, h.Live))
		require.True(t, tree.Equal(before, after) || tree.IsZero(before) && tree.IsZero(after), "%v became %v", before, after)
	})
}
