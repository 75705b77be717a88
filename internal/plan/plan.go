// Package plan decides what is to change in one object. It does no I/O and does not know the apply mode.
//
// It never compares what the user wrote with what the server holds, which would take a copy of the
// server's defaulting and of every webhook. It makes two like-for-like comparisons: what was last
// sent against what is declared, and the server's last answer against the live object.
package plan

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/plumbline-dev/plumbline/internal/ownership"
	"github.com/plumbline-dev/plumbline/internal/shape"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Policy says what to do about drift.
type Policy string

// The drift policies.
const (
	Repair Policy = "repair"
	Strict Policy = "strict" // also remove what was added by hand
	Warn   Policy = "warn"   // repair only what a refresh has recorded
)

// Input is everything that a plan depends on. Make changes none of it.
type Input struct {
	Kind  schema.GroupKind
	Shape *shape.Type

	Sent     tree.Object // what the program declared at the last write
	Declared tree.Object // what it declares now
	Recorded tree.Object // the object as state holds it
	Receipt  Receipt

	Live tree.Object // nil if the object is gone or could not be read
	Gone bool

	Options
}

// Options are the settings and the outside facts that bear on a plan.
type Options struct {
	Policy   Policy
	Ignore   tree.Patterns
	Managers []string // the resource's own field managers
	Force    bool     // take shared fields that the program changes
	// MutableData updates a ConfigMap's or Secret's data in place.
	MutableData bool
	// Autoscaled says that an autoscaler targets the object. It matters only if ScaledToZero.
	Autoscaled bool
	// ClusterUnproven says that nothing shows this to be the cluster that the object was created in.
	ClusterUnproven bool
	// Unfinished says that the last operation on the object did not complete.
	Unfinished bool

	Role Role
}

// Role is how a resource stands to its object.
type Role int

// The roles.
const (
	Owner   Role = iota
	Patch        // answers for its own fields only, and never creates or replaces the object
	Member       // one of the objects of a Helm release, of which state has no copy
	Adopter      // is taking over an object that state does not have
)

// Fate is what became of the object as a whole.
type Fate int

// The fates.
const (
	Intact      Fate = iota
	Unread           // nothing is known of the live object
	Deleted          // by somebody else
	Terminating      // deleted, and held up by finalizers
	Recreated        // deleted, and another made under its name
	Finished         // a Job or Pod that went away after it ran
	Orphaned         // the target of a Patch is gone
	NotFound         // deleted, or this is another cluster
)

// Plan is what Make decides.
type Plan struct {
	Fate Fate
	// Restore says that the fate is to be undone: by a create or, if Recreated, by adoption.
	Restore bool

	Edits     []Edit    // changes to the program
	Findings  []Finding // changes to the cluster
	Conflicts []Finding // shared fields that the program changes

	// Declared is the program's object, with ignored paths as they were last sent.
	Declared tree.Object
	Write    Write
	Ledger   ownership.Ledger // the live object's

	in       Input
	root     field
	declared tree.Object // in canonical form
	unsent   []expectation
	repaired []RepairedField
}

// Write turns the live object into the planned one, in any apply mode.
type Write struct {
	Desired tree.Object // merged into the live object
	Remove  []tree.Path // taken out of it
}

// Make plans one existing resource.
func Make(in Input) *Plan {
	in.Ignore = in.Ignore.Widened()
	if in.ClusterUnproven && in.Live != nil && uid(in.Live) != uid(in.Recorded) {
		in.Live, in.Gone = nil, true // it may be another cluster's object of the same name
	}
	p := &Plan{in: in, Declared: tree.Map(overlay(in.Shape, in.Declared, in.Sent, in.Ignore))}
	p.declared = canonical(in.Shape, p.Declared)
	sent := canonical(in.Shape, in.Sent)
	alignNamespaces(sent, p.declared, in.Recorded)
	if p.Ledger = ownership.Read(in.Live, in.Managers...); in.Role == Patch || in.Role == Adopter {
		p.Ledger = p.Ledger.Only(in.Managers...)
	}
	root := field{
		typ: in.Shape, ignore: in.Ignore, declared: p.declared, sent: sent, answer: in.Receipt.answer(in.Shape, in.Sent),
		live: in.Live, recorded: in.Recorded,
	}
	if in.Live == nil {
		root.live = in.Recorded
	}
	locks := locksFor(in, tree.Map(root.live))
	if in.Receipt.Derived && in.Role != Member {
		root = withoutRecordedDrift(root, locks, p.Ledger)
	}
	p.root, p.Edits = root, findEdits(root, locks)
	p.decideFate()

	if in.Live == nil {
		root.live = root.answer // nothing to find drift in
	}
	w := walker{Plan: p, locks: locks}
	p.Write.Desired = tree.Map(w.visit(root))
	return p
}

// ForCreate returns what to send for a new object.
func ForCreate(t *shape.Type, declared tree.Object) tree.Object { return canonical(t, declared) }

func canonical(t *shape.Type, object tree.Object) tree.Object {
	out := tree.Map(t.Canonical(object))
	t.Prune(out)
	return out
}

// alignNamespaces keeps a namespace that has no effect from looking like a move: one on a
// cluster-scoped object, or one that older state left to the default.
func alignNamespaces(sent, declared, recorded tree.Object) {
	switch actual := namespace.In(recorded); {
	case actual == nil:
		namespace.Delete(sent)
		namespace.Delete(declared)
	case tree.IsZero(namespace.In(sent)):
		namespace.Set(sent, actual)
	}
}

// Changes reports whether there is anything to do.
func (p *Plan) Changes() bool {
	return p.Restore || len(p.Edits) > 0 || slices.ContainsFunc(p.Findings, func(f Finding) bool { return f.Repair })
}

// EditsThat returns the paths of the edits that have the given effect.
func (p *Plan) EditsThat(effect Effect) []tree.Path {
	var paths []tree.Path
	for _, edit := range p.Edits {
		if edit.Effect == effect {
			paths = append(paths, edit.Path)
		}
	}
	return paths
}

func (p *Plan) decideFate() {
	in := p.in
	terminating := tree.Get(in.Live, "metadata", "deletionTimestamp") != nil
	switch {
	case in.Live == nil && !in.Gone:
		p.Fate = Unread
	case in.Gone && in.Role == Patch && !in.ClusterUnproven:
		p.Fate = Orphaned
	case (in.Gone || terminating) && ranToItsEnd(in):
		p.Fate = Finished
	case in.Gone && in.ClusterUnproven:
		p.Fate = NotFound
	case in.Gone:
		p.Fate = Deleted
	case terminating && in.Role != Patch: // a Patch may be what removes a finalizer
		p.Fate = Terminating
	case uid(in.Recorded) != "" && uid(in.Recorded) != uid(in.Live):
		p.Fate = Recreated
	}
	if p.Fate == Deleted || p.Fate == Terminating || p.Fate == Recreated {
		p.Restore = in.Policy != Warn || len(p.Edits) > 0
	}
}

func uid(object tree.Object) string { return tree.String(object, "metadata", "uid") }

// ScaledToZero reports whether the plan needs Options.Autoscaled. Scaling to zero leaves the field
// without a holder, so managedFields cannot tell an autoscaler from a person.
func ScaledToZero(declared, live tree.Object) bool {
	return tree.Equal(replicas.In(live), int64(0)) && !tree.IsZero(replicas.In(declared))
}

var (
	replicas  = dotted("spec.replicas")
	namespace = dotted("metadata.namespace")
)
