package plan

import (
	"slices"

	"github.com/plumbline-dev/plumbline/internal/ownership"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

func (w *walker) remove(f field) {
	w.writes++
	w.Write.Remove = append(w.Write.Remove, f.path)
}

// drop handles a field of parent that the program no longer declares. It goes, except for what
// belongs to somebody else.
func (w *walker) drop(parent, f field) {
	name := f.path[len(f.path)-1].Name
	if _, present := tree.Map(parent.live)[name]; present && f.live == nil && f.typ.Nullable {
		w.remove(f) // a null that the server keeps
	}
	if f.live == nil || f.ignore.CoverAll() || f.typ.IsVoid(f.sent) || w.locks.freeze(f) || f.isIdentity() {
		return
	}
	if parts := w.partsToDrop(f); parts != nil {
		for _, step := range parts {
			w.drop(f, f.child(step))
		}
		return
	}
	if holders := w.Ledger.Within(f.path); w.in.Role == Patch && (len(holders.Ours()) == 0 || len(holders.Others()) > 0) {
		return
	}
	if !f.isGranular(f.live) {
		keepers := w.Ledger.Within(f.path).Where(func(m ownership.Manager) bool {
			return hasClaim(m) || isController(m) && w.moved(f, f.live)
		})
		if len(keepers) > 0 {
			return
		}
	}
	w.remove(f)
	if mirror := parent.named(mirrors[parent.typ.Name+"."+name]); mirror.live != nil && mirror.declared == nil {
		w.remove(mirror)
	}
}

// partsToDrop returns the steps to what was sent within f, or nil if f goes whole, with its defaults.
func (w *walker) partsToDrop(f field) []tree.Step {
	if _, isList := f.sent.([]any); isList {
		if steps, keyed := f.items(f.sent); keyed {
			return steps
		}
	}
	if !f.isGranular(f.sent) || !f.isGranular(f.live) {
		return nil
	}
	others := w.Ledger.Within(f.path).Others()
	_, isUnion := unions[f.typ.Name]
	indivisible := f.key() != nil || isUnion // what is left of it would be of no use, or invalid
	if indivisible && w.in.Role != Patch {
		others = others.Where(hasClaim)
	}
	isMap := !f.typ.IsStruct() || f.typ.Name == "ObjectMeta"
	sent := tree.Map(f.sent)
	switch {
	case len(f.ignore) > 0 && !indivisible, len(others) > 0 && w.in.Role == Patch:
	case len(others) == 0 && (!isMap || len(tree.Keys(sent, tree.Map(f.live))) == len(sent)):
		return nil
	case !slices.ContainsFunc(others, func(m ownership.Manager) bool { return !m.ByHand() }) && f.typ.Covers(f.answer, f.live) && !isMap:
		return nil // kubectl holds it, but it is all the program's
	}
	steps := []tree.Step{}
	for _, name := range tree.Keys(sent) {
		steps = append(steps, tree.Step{Name: name})
	}
	return steps
}

// undeclared looks at a live field that the program does not declare and did not send.
func (w *walker) undeclared(f field) {
	name := f.path[len(f.path)-1].Name
	if f.live == nil || f.ignore.CoverAll() || len(f.path) == 1 && name == "status" {
		return
	}
	holders := w.Ledger.Within(f.path)
	if name == LastApplied && len(holders.Ours()) > 0 {
		w.Write.Remove = append(w.Write.Remove, f.path) // left by version 3 of the official provider
	}
	if len(holders) == 0 || slices.Contains(bookkeeping, name) {
		return
	}
	if len(holders.Others()) == 0 && w.isStray(f) {
		w.Findings = append(w.Findings, Finding{Path: f.path, Verdict: Stray, Live: f.live, Repair: true})
		w.remove(f)
		return
	}
	if parts := f.liveParts(); parts != nil {
		for _, part := range parts {
			w.undeclared(part)
		}
		return
	}
	if adders := w.Ledger.Holding(f.path).Where(w.addsByHand(f)); len(adders) > 0 && w.in.Role != Patch {
		// What anybody else holds too, or in it, is not only a hand's doing.
		onlyByHand := len(holders.Others().Where(func(m ownership.Manager) bool { return !m.ByHand() })) == 0
		repair := w.in.Policy == Strict && onlyByHand && !w.locks.freeze(f) && !coversIgnored(f)
		w.Findings = append(w.Findings, Finding{Path: f.path, Verdict: Added, Live: f.live, By: adders.Latest(), Repair: repair})
		if repair {
			w.remove(f)
		}
	}
}

// coversIgnored reports whether removing f would take an ignored value with it. An item goes whole.
func coversIgnored(f field) bool {
	found := false
	tree.Leaves(f.live, nil, func(path tree.Path, _ any) { found = found || f.ignore.Cover(path) })
	return found && f.key() == nil
}

// liveParts returns the separately owned parts of the live value. An item counts as one thing.
func (f field) liveParts() []field {
	parts := f.itemsOf(f.live)
	if f.isGranular(f.live) && f.key() == nil {
		for _, name := range tree.Keys(tree.Map(f.live)) {
			parts = append(parts, f.named(name))
		}
	}
	return parts
}

// isStray reports whether a field that only we hold came from a write that state does not know of.
func (w *walker) isStray(f field) bool {
	receipt := w.in.Receipt
	unrecorded := f.recorded == nil && w.Fate == Intact || slices.Contains(receipt.Strays, f.path.String())
	return unrecorded && !receipt.Derived && w.in.Role != Member && !w.locks.freeze(f)
}

// wholeWriters send whole objects, so they also hold the defaults that the server filled in.
var wholeWriters = []string{"kubectl-create", "kubectl-replace", "kubectl-client-side-apply", "kubectl-run", "kubectl-expose"}

func (w *walker) addsByHand(f field) func(ownership.Manager) bool {
	parent := w.in.Shape
	for _, step := range f.path[:len(f.path)-1] {
		parent = parent.Child(step)
	}
	return func(m ownership.Manager) bool {
		return m.ByHand() && (!parent.IsStruct() || !slices.Contains(wholeWriters, m.Name))
	}
}
