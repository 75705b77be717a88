// Package ready waits for objects to reach a state. Its rules are pure; only the Waiter does I/O.
package ready

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/plumbline-dev/plumbline/internal/cluster"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Verdict is what a rule makes of one reading. The zero Verdict says that the wait is over.
type Verdict struct {
	Missing string
	// Failed says that waiting longer will not help.
	Failed bool
	// Grace, if set, is how long what is missing is worth waiting for. The wait then succeeds, with Warning if any.
	Grace   time.Duration
	Warning string
}

func waiting(format string, args ...any) Verdict {
	return Verdict{Missing: fmt.Sprintf(format, args...)}
}

func failed(text string) Verdict { return Verdict{Missing: text, Failed: true} }

// Reading is an object, with the others that its rule asked for.
type Reading struct {
	Object  tree.Object
	Related []any
	// Blind says that the related objects could not be read.
	Blind bool
}

// Rule says when a wait is over. The zero Rule waits for nothing.
type Rule struct {
	Judge func(Reading) Verdict
	// Related selects the objects that Judge needs beside its own. It may be nil, or return nil.
	Related func(tree.Object) *cluster.Query
	// Timeout is the kind's own default, if it has one.
	Timeout time.Duration
	// untilGone makes the object's disappearance the goal, and not a failure.
	untilGone bool
}

// Goal words what the rule waits for.
func (r Rule) Goal() string {
	if r.untilGone {
		return "gone"
	}
	return "ready"
}

// Gone holds once the object no longer exists.
var Gone = Rule{untilGone: true, Judge: func(r Reading) Verdict {
	var names []string
	for _, finalizer := range slices.Concat(tree.List(r.Object, "metadata", "finalizers"), tree.List(r.Object, "spec", "finalizers")) {
		names = append(names, fmt.Sprint(finalizer))
	}
	if len(names) == 0 {
		return waiting("it is still being deleted")
	}
	text := "its deletion waits for the finalizers " + strings.Join(names, ", ")
	for _, kind := range []string{"NamespaceContentRemaining", "NamespaceFinalizersRemaining", "NamespaceDeletionDiscoveryFailure"} {
		if c := conditionOf(r.Object, kind); c.holds() {
			text += ". " + c.message
		}
	}
	return Verdict{Missing: text}
}}

// Current is kstatus's verdict, which has an answer for any kind.
var Current = Rule{Judge: current}

func current(r Reading) Verdict {
	result, err := kstatus.Compute(&unstructured.Unstructured{Object: r.Object})
	switch {
	case err != nil:
		return waiting("its status cannot be read: %v", err)
	case conditionOf(r.Object, "Ready").stale: // kstatus does not read a condition's own generation
		return unobserved
	case result.Status == kstatus.CurrentStatus:
		return Verdict{}
	case result.Status == kstatus.FailedStatus && stalled(r.Object).Failed:
		return stalled(r.Object)
	}
	return Verdict{Missing: cmp.Or(result.Message, result.Status.String())}
}

// stalled fails an object whose controller has given up on its present generation.
func stalled(object tree.Object) Verdict {
	if c := conditionOf(object, "Stalled"); c.holds() && !c.stale {
		return failed("Stalled: " + c.String())
	}
	return Verdict{}
}

type condition struct {
	status, reason, message string
	// stale says that the condition is about an older generation.
	stale bool
}

func conditionOf(object tree.Object, kind string) condition {
	for _, c := range tree.List(object, "status", "conditions") {
		if strings.EqualFold(tree.String(c, "type"), kind) {
			observed := cmp.Or(tree.Get(c, "observedGeneration"), tree.Get(object, "status", "observedGeneration"))
			return condition{tree.String(c, "status"), tree.String(c, "reason"), tree.String(c, "message"), trails(observed, object)}
		}
	}
	return condition{}
}

func (c condition) holds() bool { return strings.EqualFold(c.status, "True") }

func (c condition) String() string { return joined(": ", c.reason, c.message) }

// joined leaves out the empty parts.
func joined(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

// trails reports whether an observedGeneration is present, and behind the object's generation.
func trails(observed any, object tree.Object) bool {
	seen, present := tree.Number(observed)
	return present && int64(seen) < count(object, "metadata", "generation")
}

func count(v any, fields ...string) int64 {
	n, _ := tree.Number(tree.Get(v, fields...))
	return int64(n)
}

var unobserved = waiting("its controller has not seen the change yet")
