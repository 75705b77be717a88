package plan

import (
	"slices"

	"github.com/plumbline-dev/plumbline/internal/ownership"
	"github.com/plumbline-dev/plumbline/internal/shape"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Op is what an edit does to its path.
type Op int

// The operations.
const (
	Add Op = iota
	Update
	Delete
)

// Effect is what an edit takes to carry out.
type Effect int

// The effects.
const (
	InPlace    Effect = iota
	Replaces          // the object must be replaced
	MayReplace        // it may have to be, once the value is known
	Forbidden         // the kind's CRD does not allow it
)

// Edit is one change to the program.
type Edit struct {
	Path   tree.Path
	Op     Op
	Effect Effect
	// Was and Now are nil where absent.
	Was, Now any
}

// EditsBetween compares two sets of inputs that no schema describes.
func EditsBetween(old, now tree.Object) []Edit {
	return findEdits(field{typ: shape.Untyped, sent: old, declared: now}, nil)
}

// findEdits compares what was last sent with what is declared. Lists that differ are compared by
// position, because that is how the Pulumi CLI looks up the values that it shows.
func findEdits(f field, locks locks) []Edit {
	if !f.edited() && !f.nullsDiffer() {
		return nil
	}
	var edits []Edit
	for _, child := range f.editedChildren() {
		edits = append(edits, findEdits(child, locks)...)
	}
	if len(edits) > 0 {
		return edits
	}
	edit := Edit{Path: f.path, Op: Update, Effect: locks.effect(f), Was: f.sent, Now: f.declared}
	switch {
	case f.sent == nil:
		edit.Op = Add
	case f.declared == nil:
		edit.Op = Delete
	}
	return []Edit{edit}
}

// nullsDiffer finds a null that was added or removed. Canonical form keeps only those that the server keeps.
func (f field) nullsDiffer() bool {
	return f.sent != nil && f.declared != nil && countNulls(f.sent) != countNulls(f.declared)
}

func countNulls(v any) (n int) {
	switch v := v.(type) {
	case nil:
		return 1
	case tree.Object:
		for _, field := range v {
			n += countNulls(field)
		}
	case []any:
		for _, item := range v {
			n += countNulls(item)
		}
	}
	return n
}

func (f field) editedChildren() []field {
	var children []field
	sent, sentIsObject := f.sent.(tree.Object)
	declared, declaredIsObject := f.declared.(tree.Object)
	if (sentIsObject || f.sent == nil) && (declaredIsObject || f.declared == nil) {
		for _, name := range tree.Keys(sent, declared) {
			children = append(children, f.named(name))
		}
		return children
	}

	sentList, sentIsList := f.sent.([]any)
	declaredList, declaredIsList := f.declared.([]any)
	if !sentIsList || !declaredIsList {
		return nil
	}
	steps, _ := f.typ.Steps(declaredList)
	if sentSteps, _ := f.typ.Steps(sentList); len(sentSteps) > len(steps) {
		steps = append(steps, sentSteps[len(steps):]...)
	}
	for i, step := range steps {
		child, position := f.child(step), tree.Step{IsItem: true, Index: i}
		child.sent, child.declared = position.In(sentList), position.In(declaredList)
		if f.typ.OrderMatters(declaredList) && step.Find(sentList) != i {
			child.live = position.In(f.live) // the item has moved, and its place is what changes
		}
		children = append(children, child)
	}
	return children
}

// differsFromLive reports whether carrying out the edit at f would change the live object.
func (f field) differsFromLive() bool {
	if f.typ.IsVoid(f.declared) && f.derive != nil {
		return f.live != nil && !tree.Equal(f.live, f.derive(f.siblings))
	}
	if f.typ.IsVoid(f.declared) {
		return !f.typ.IsVoid(f.live) && !f.typ.IsDefault(f.live)
	}
	return !f.typ.Covers(f.live, f.declared)
}

// withoutRecordedDrift undoes what the official provider's refresh does: it copies drifted values
// into what was last sent, where they would pass for changes to the program.
func withoutRecordedDrift(root field, locks locks, ledger ownership.Ledger) field {
	sent, answer := tree.Clone(root.sent), tree.Clone(root.answer)
	for _, edit := range findEdits(root, locks) {
		f := root.at(edit.Path)
		if f.declared == nil || tree.HasUnknown(f.declared) || !f.typ.Equal(f.sent, f.live) {
			continue
		}
		if holders := ledger.Holding(root.ownedWhole(edit.Path)); len(holders) > 0 && len(holders.Ours()) == 0 {
			sent = edit.Path.Set(sent, tree.Clone(f.declared))
			answer = edit.Path.Set(answer, tree.Clone(f.declared))
		}
	}
	root.sent, root.answer = sent, answer
	return root
}

// ownedWhole shortens path to the atomic value that it lies in, if any.
func (f field) ownedWhole(path tree.Path) tree.Path {
	t := f.typ
	for i, step := range path {
		if t.Atomic || step.IsItem && step.Key == nil && step.Member == nil {
			return slices.Clip(path[:i])
		}
		t = t.Child(step)
	}
	return path
}
