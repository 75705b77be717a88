package plan_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/testkit"
)

func TestWarnRepairsOnlyWhatARefreshHasRecorded(t *testing.T) {
	h := deploy(t, deployment)
	h.Policy = plan.Warn
	h.edit(kubectl, replicas, "5").plans("drift spec.replicas by kubectl-edit")
	h.refresh().edit(kubectl, team, "").plans("repair drift spec.replicas by kubectl-edit", "drift "+team)
	h.up().has(replicas, "2").has(team, "").plans("drift " + team)
}

func TestWarnKeepsReportingDriftAcrossAnUpdate(t *testing.T) {
	h := program(t, deployment).declare(env, "[{name: A}, {name: B}]").create()
	h.Policy = plan.Warn
	h.edit(kubectl, replicas, "5").edit(kubectl, env+"[name=A]", "").declare(image, "web:2")
	h.up().has(image, "web:2").has(replicas, "5").plans("drift spec.replicas by kubectl-edit", "drift "+env+"[name=A]")
	h.Policy = plan.Repair
	h.up().has(replicas, "2").has(env, "[{name: A}, {name: B}]").plans()
}

func TestWarnStillWritesADriftedFieldThatTheProgramChanges(t *testing.T) {
	h := deploy(t, deployment)
	h.Policy = plan.Warn
	h.edit(kubectl, replicas, "5").declare(replicas, "3").up().has(replicas, "3").plans()
}

func TestIgnoredPathsAreNeitherDriftNorWritten(t *testing.T) {
	for name, c := range map[string]struct{ ignore, path, declared, live string }{
		"a field":            {replicas, replicas, "3", "5"},
		"a removed field":    {team, team, "billing", ""},
		"a dropped field":    {team, team, "", "edited"},
		"an added field":     {"metadata.labels", "metadata.labels.extra", "declared", "typed"},
		"an item's field":    {podSpec + ".containers[0].image", image, "web:2", "web:3"},
		"a wildcard":         {podSpec + ".containers.*.image", image, "web:2", "web:3"},
		"a keyed list":       {podSpec + ".containers[0].env", env, "[{name: B}]", "[{name: C}]"},
		"in an atomic list":  {podSpec + ".tolerations[0].value", podSpec + ".tolerations[0].value", "declared", "typed"},
		"an immutable field": {"spec.selector", "spec.selector.matchLabels.app", "other", "web"},
		"an unknown":         {replicas, replicas, "UNKNOWN", "5"},
	} {
		t.Run(name, func(t *testing.T) {
			h := program(t, deployment).declare(env, "[{name: A}]").declare(podSpec+".tolerations", "[{key: k, value: v}]").create()
			h.ignoring(c.ignore).declare(c.path, c.declared).edit(kubectl, c.path, c.live).plans()
			h.declare("spec.paused", "true").plans("add spec.paused").up().has(c.path, c.live).plans()
		})
	}
}

func TestDriftShowsAgainOnceItIsNoLongerIgnored(t *testing.T) {
	h := deploy(t, deployment).ignoring(replicas).edit(kubectl, replicas, "5").declare(image, "web:2").up()
	h.Ignore = nil
	h.plans("repair drift spec.replicas by kubectl-edit")
}

func TestTheFateOfAnObject(t *testing.T) {
	job := func(status string) string { return object("batch/v1", "Job", "status: {conditions: ["+status+"]}") }
	gone := func(h *history) { h.delete() }
	terminating := func(h *history) { h.edit(nobody, "metadata.deletionTimestamp", "now") }
	for name, c := range map[string]struct {
		object  string
		event   func(*history)
		fate    plan.Fate
		restore bool
	}{
		"untouched":                {configMap, func(*history) {}, plan.Intact, false},
		"unreadable":               {configMap, func(h *history) { h.Live = nil }, plan.Unread, false},
		"deleted":                  {configMap, gone, plan.Deleted, true},
		"held by finalizers":       {configMap, terminating, plan.Terminating, true},
		"made again":               {configMap, func(h *history) { h.edit(nobody, "metadata.uid", "second") }, plan.Recreated, true},
		"perhaps another cluster":  {configMap, func(h *history) { h.delete().ClusterUnproven = true }, plan.NotFound, false},
		"deleted under warn":       {configMap, func(h *history) { h.delete().Policy = plan.Warn }, plan.Deleted, false},
		"edited too under warn":    {configMap, func(h *history) { h.delete().declare(team, "a").Policy = plan.Warn }, plan.Deleted, true},
		"a complete Job":           {job("{type: Complete, status: 'True'}"), gone, plan.Finished, false},
		"a Job being cleaned away": {job("{type: Failed, status: 'True'}"), terminating, plan.Finished, false},
		"a running Job":            {job("{type: Complete, status: 'False'}"), gone, plan.Deleted, true},
		"a Job with a TTL":         {object("batch/v1", "Job", "spec: {ttlSecondsAfterFinished: 0}"), gone, plan.Finished, false},
		"a Pod that runs once":     {object("v1", "Pod", "spec: {restartPolicy: Never}"), gone, plan.Finished, false},
		"a Pod that serves":        {object("v1", "Pod", "spec: {restartPolicy: Always}"), gone, plan.Deleted, true},
	} {
		t.Run(name, func(t *testing.T) {
			h := deploy(t, c.object)
			c.event(h)
			p := h.plan()
			require.Equal(t, c.fate, p.Fate)
			require.Equal(t, c.restore, p.Restore)
			require.Equal(t, c.restore, p.Changes())
			require.Empty(t, p.Findings)
		})
	}
}

func TestWithoutAccessThePlanComesFromTheProgramAlone(t *testing.T) {
	h := deploy(t, deployment).edit(kubectl, replicas, "5").refresh()
	h.Live = nil
	h.plans().declare(image, "web:2").declare("spec.selector.matchLabels.app", "other")
	h.plans("update "+image, "update spec.selector.matchLabels.app replaces")
}

func TestANamespaceWithoutEffectIsNoMove(t *testing.T) {
	role := program(t, object("rbac.authorization.k8s.io/v1", "ClusterRole", "rules: []")).admitting("metadata.namespace", "").create()
	role.declare("metadata.namespace", "other").plans()

	older := deploy(t, configMap)
	older.Sent = testkit.With(older.Sent, "metadata.namespace", "")
	older.plans()
}

func TestIgnoredValueSurvivesDroppingItsParent(t *testing.T) {
	h := program(t, deployment).declare(container+".resources", "{limits: {cpu: '1'}}").create().ignoring(podSpec + ".containers[0].resources.requests")
	h.edit(nobody, container+".resources.requests", "{cpu: '1'}")
	h.declare(container+".resources", "").up().has(container+".resources.requests", "{cpu: '1'}")
}

func TestIgnoringAKeyedListByWildcard(t *testing.T) {
	h := program(t, deployment).declare(env, "[{name: A, value: a}]").create().ignoring(podSpec + ".containers[0].env.*")
	h.declare(env, "[{name: A, value: a}, {name: B, value: b}]").plans()
}

func TestIgnoringAnAtomicListByWildcard(t *testing.T) {
	h := program(t, deployment).declare(container+".args", "[a]").create().ignoring(podSpec + ".containers[0].args.*")
	h.edit(kubectl, container+".args", "[a, b]").plans()
}
