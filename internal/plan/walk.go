package plan

import (
	"slices"

	"github.com/plumbline-dev/plumbline/internal/shape"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// walker goes over the declared object, finds drift, and works out the write.
type walker struct {
	*Plan
	locks locks
	// writes counts the values so far that the write changes.
	writes int
}

// visit returns what to send for a declared field, or nil to send nothing.
func (w *walker) visit(f field) any {
	if tree.IsUnknown(f.declared) {
		w.writes++
		return f.declared
	}
	if len(f.path) == 1 && f.path[0].Name == "status" {
		return f.declared // the controllers' to change
	}
	if f.isGranular(f.declared) && (f.live == nil || f.isGranular(f.live)) {
		return w.visitObject(f)
	}
	if _, isList := f.declared.([]any); isList {
		if steps, keyed := f.items(f.declared); keyed {
			return w.visitList(f, steps)
		}
	}
	return w.visitWhole(f)
}

func (w *walker) visitObject(f field) any {
	declared, desired, writesBefore := tree.Map(f.declared), tree.Object{}, w.writes
	if len(declared) == 0 && f.live == nil {
		return w.visitWhole(f) // only its presence is declared, as with emptyDir: {}
	}
	for _, name := range tree.Keys(declared, tree.Map(f.sent)) {
		child := f.named(name)
		if _, isDeclared := declared[name]; !isDeclared {
			w.drop(f, child)
		} else if child.isIdentity() {
			desired[name] = child.declared
		} else if value := w.visit(child); value != nil || child.declared == nil {
			desired[name] = value
		}
	}
	var excluded []string
	if w.writes > writesBefore {
		excluded = rivals(f.typ, desired, tree.Map(f.live))
	}
	for _, name := range tree.Keys(tree.Map(f.live)) {
		switch child := f.named(name); {
		case slices.Contains(excluded, name), child.declared == nil && child.sent == nil && w.outdatedDefault(f, child):
			w.remove(child)
		case child.declared == nil && child.sent == nil:
			w.undeclared(child)
		}
	}
	if len(desired) == 0 && len(declared) > 0 {
		return nil
	}
	return desired
}

// isIdentity reports whether f says which object or item this is, so that it is sent in any case.
func (f field) isIdentity() bool {
	last := len(f.path) - 1
	if last > 0 && f.path[last-1].Key[f.path[last].Name] != nil {
		return true
	}
	return IsIdentity(f.path)
}

// IsIdentity reports whether path is a part of what names an object.
func IsIdentity(path tree.Path) bool { return slices.ContainsFunc(identity, path.HasPrefix) }

var identity = []tree.Path{dotted("apiVersion"), dotted("kind"), dotted("metadata.name"), namespace}

// visitWhole handles a scalar, or a list or object that is owned whole.
func (w *walker) visitWhole(f field) any {
	if f.ignore.CoverAll() {
		return w.leave(f)
	}
	want := overlay(f.typ, f.declared, f.live, f.ignore)
	switch {
	case tree.HasUnknown(want):
	case f.typ.Equal(want, f.live):
		return want
	case w.moved(f, f.live):
		if !w.settle(f, w.judge(f, w.Ledger.Within(f.path)), w.moved(f, f.recorded)) {
			return w.leave(f)
		}
	case w.locks.freeze(f) && f.live != nil:
		// Admission may have rewritten it on creation only, and it cannot be changed back.
		w.expect(f)
		return f.live
	case !f.edited():
		return want
	default:
		if sharers := w.Ledger.Within(f.path).Where(hasClaim); len(sharers) > 0 {
			w.conflict(Finding{Path: f.path, Verdict: Shared, Live: f.live, Declared: want, By: sharers.Latest()})
		}
	}
	w.writes++
	return want
}

// moved reports whether value is no longer the server's last answer.
func (w *walker) moved(f field, value any) bool {
	answer := overlay(f.typ, f.answer, value, f.ignore)
	if f.typ.Equal(answer, value) {
		return false
	}
	if f.typ.IsVoid(answer) || !f.typ.Covers(value, answer) {
		return true
	}
	// Only fields were added. If nobody took the value from us, they are a newer server's defaults;
	// without a schema they may also be the fields of a keyed list's items.
	holders := w.Ledger.Within(f.path)
	return len(holders.Ours()) == 0 || len(holders.Others()) > 0 && f.typ != shape.Untyped
}

// leave keeps the live value. It sends it if we hold it, and otherwise lays no claim to it.
func (w *walker) leave(f field) any {
	w.expect(f)
	if len(w.Ledger.Within(f.path).Ours()) > 0 {
		return f.live
	}
	return nil
}

// expect carries the server's last answer over a write that does not send the declared value.
func (w *walker) expect(f field) {
	answer := f.answer
	if f.sent == nil {
		answer = f.live
	}
	w.unsent = append(w.unsent, expectation{f.path, answer})
}
