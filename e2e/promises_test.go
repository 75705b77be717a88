package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/plumbline-dev/plumbline/e2e/testbed"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

func TestThePromisesHoldOverRandomHistories(t *testing.T) { runHistories(t, 2, 8) }

func runHistories(t *testing.T, seeds uint64, rounds int) {
	t.Parallel()
	for seed := range seeds {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			h := newHistory(t, seed)
			for round := range rounds {
				t.Log("round", round)
				h.converge(int(seed) + round)
				for range 1 + h.dice.IntN(4) {
					h.disturb()
				}
			}
			h.converge(noFault)
		})
	}
}

// history does the same things to two stacks, which are always in opposite apply modes.
type history struct {
	*model
	t       *testing.T
	twins   [2]*stack
	proxies [2]*testbed.Proxy
}

func newHistory(t *testing.T, seed uint64) *history {
	t.Parallel()
	h := &history{model: newModel(seed), t: t}
	for i, mode := range []bool{serverSide, clientSide} {
		h.twins[i], h.proxies[i] = anotherStack(t).proxied()
		h.twins[i].setMode(mode)
		h.twins[i].set("enablePatchForce", true) // an edit of the replicas takes them from the autoscaler
	}
	return h
}

func (h *history) both(what string, do func(s *stack)) {
	h.t.Log(what)
	for _, s := range h.twins {
		s.declare(h.program(s)...)
		do(s)
	}
}

func (h *history) disturb() {
	b := pick(h.model, blueprints)
	k := pick(h.model, b.knobs)
	exists := h.applied[b.name] != nil && !h.deleted[b.name]
	target := func(s *stack) string { return b.kind + "/" + s.nameOf(b.name) }
	switch throw := h.dice.IntN(16); {
	case h.declared[b.name] == nil:
		h.t.Log("declare", b.name)
		h.add(b)
	case throw < 5:
		h.declared[b.name][k.path] = pick(h.model, k.values)
		h.t.Log("declare", b.name, k.path, h.declared[b.name][k.path])
	case throw < 10 && exists && h.applied[b.name][k.path] != "" && k.byHand != nil && !h.touched[b.name+" "+k.path]:
		edit := pick(h.model, k.byHand)
		h.both("edit "+b.name+" by hand: "+edit, func(s *stack) { s.patch(target(s), "["+edit+"]") })
		if h.touched[b.name+" "+k.path] = true; k.path == "spec.replicas" {
			h.scaled = ""
		}
	case throw == 10 && exists:
		h.both("delete "+b.name+" by hand", func(s *stack) { s.kubectl("delete " + target(s)) })
		h.deleted[b.name] = true
	case throw == 11:
		h.t.Log("drop", b.name)
		delete(h.declared, b.name)
	case throw == 12 && h.applied["web"] != nil && !h.deleted["web"]:
		h.scaled = pick(h.model, []string{"4", "5"})
		delete(h.touched, "web spec.replicas")
		h.both("autoscale to "+h.scaled, func(s *stack) { s.autoscale(h.scaled) })
	case throw == 13:
		h.both("switch modes", func(s *stack) { s.setMode(s.config["kubernetes:enableServerSideApply"] == clientSide) })
	case throw > 13:
		h.both("refresh", func(s *stack) { s.pulumi(refresh) })
	}
}

// converge previews, runs up through some fault, and checks every promise.
func (h *history) converge(fault int) {
	h.both("preview", func(*stack) {})
	reviewed := h.dice.IntN(2)
	planned, _ := h.twins[1-reviewed].preview()
	for _, r := range h.twins[reviewed].requests(func() { h.twins[reviewed].as(testbed.Reader).plans(planned) }) {
		require.False(h.t, r.writes(), "a preview wrote: %v", r)
	}
	for _, b := range blueprints {
		require.Contains(h.t, h.allowed(b), planned[b.name], "the plan for %s", b.name)
	}
	before := [2]map[string]tree.Object{h.twins[0].liveObjects(), h.twins[1].liveObjects()}
	if web := h.declared["web"]; web == nil || planned["web"] == "replace" || h.deleted["web"] || web["spec.replicas"] != h.applied["web"]["spec.replicas"] {
		h.scaled = ""
	}

	h.upThrough(fault)
	for i, s := range h.twins {
		after := s.liveObjects()
		for _, b := range blueprints {
			require.Equal(h.t, h.declared[b.name] != nil, after[b.name] != nil, "whether %s exists", b.name)
			require.Empty(h.t, h.mismatches(b, after[b.name]))
			if was := before[i][b.name]; was != nil && after[b.name] != nil {
				replaced := tree.Get(was, "metadata", "uid") != tree.Get(after[b.name], "metadata", "uid")
				require.Equal(h.t, planned[b.name] == "replace", replaced, "whether %s was replaced", b.name)
			}
		}
		s.tracked()
		s.settled()
	}
	h.settle()
}

// The faults take turns, so that even a short history meets each.
const (
	flakyNetwork = iota
	cutOff
	noFault
	faultKinds
)

func (h *history) upThrough(fault int) {
	meddle := func(meddler func() testbed.Meddler) {
		for _, proxy := range h.proxies {
			proxy.Meddle(meddler())
		}
	}
	healthy := func() testbed.Meddler { return nil }
	defer meddle(healthy)
	switch fault % faultKinds {
	case flakyNetwork:
		h.t.Log("the network is flaky")
		meddle(func() testbed.Meddler { return flaky(h.dice.Uint64(), 5, new(atomic.Int64)) })
	case cutOff:
		writes := 1 + h.dice.Int64N(3)
		meddle(func() testbed.Meddler { return cutAfter(writes) })
		h.both(fmt.Sprintf("up, cut off as write %d commits", writes), func(s *stack) { _, _, _ = s.try(up) }) // it may need fewer writes
		meddle(healthy)
		h.takeBackEdits()
		if h.dice.IntN(2) == 0 {
			h.both("refresh", func(s *stack) { s.pulumi(refresh) })
		}
	}
	h.both("up", func(s *stack) { s.up() })
}

// takeBackEdits reverts the changes in place, which the failed run may or may not have made.
func (h *history) takeBackEdits() {
	for _, b := range blueprints {
		for _, k := range b.knobs {
			if h.declared[b.name] != nil && h.applied[b.name] != nil && !k.replaces && k.path != "spec.replicas" && h.dice.IntN(2) == 0 {
				h.declared[b.name][k.path] = h.applied[b.name][k.path]
			}
		}
	}
	h.t.Log("the program is now", maps.Clone(h.declared))
}

// cutAfter lets some writes commit, loses the last one's answer, and refuses every later write for good.
func cutAfter(writes int64) testbed.Meddler {
	var seen atomic.Int64
	return func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if !isWrite(r) {
			forward.ServeHTTP(w, r)
			return
		}
		switch n := seen.Add(1); {
		case n < writes:
			forward.ServeHTTP(w, r)
		case n == writes:
			forward.ServeHTTP(httptest.NewRecorder(), r)
			fallthrough
		default:
			http.Error(w, "cut off", http.StatusUnauthorized)
		}
	}
}

// liveObjects maps the names of the resources in state to their objects.
func (s *stack) liveObjects() map[string]tree.Object {
	byName := map[string]tree.Object{}
	items := tree.List(s.get("cm,svc,deploy,sa"), "items")
	for _, b := range blueprints {
		name := s.nameOf(b.name)
		for _, item := range items {
			if tree.String(item, "metadata", "name") == name {
				byName[b.name] = tree.Map(item)
			}
		}
	}
	return byName
}
