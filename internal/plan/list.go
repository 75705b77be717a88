package plan

import (
	"cmp"
	"slices"

	"github.com/plumbline-dev/plumbline/internal/ownership"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// visitList handles a keyed list or a set.
func (w *walker) visitList(f field, steps []tree.Step) any {
	extras := slices.DeleteFunc(f.itemsOf(f.live), func(item field) bool { return item.declared != nil || item.sent != nil })
	desired := []any{}
	for _, step := range steps {
		if value := w.visitItem(f.child(step), &extras); value != nil {
			desired = append(desired, value)
		}
	}
	for _, item := range f.itemsOf(f.sent) {
		if item.declared != nil {
			continue
		}
		if renamed, found := w.takeRenamed(item, &extras); found {
			w.remove(renamed)
		}
		w.drop(f, item)
	}
	for _, extra := range extras {
		w.undeclared(extra)
	}
	if !w.writesOrder(f) {
		// An order that means nothing is not worth a rollout.
		position := func(item any) int {
			step, _ := f.typ.ItemStep(0, item)
			return step.Find(tree.List(f.live))
		}
		if !slices.ContainsFunc(desired, func(item any) bool { return position(item) < 0 }) {
			slices.SortStableFunc(desired, func(a, b any) int { return cmp.Compare(position(a), position(b)) })
		}
	}
	if len(desired) == 0 && len(steps) > 0 {
		return nil
	}
	return desired
}

func (w *walker) visitItem(item field, extras *[]field) any {
	if item.live != nil {
		return w.visit(item)
	}
	if item.sent == nil || item.answer == nil {
		w.writes++
		return item.declared // new, or admission takes it out
	}

	renamed, found := w.takeRenamed(item, extras)
	keyIgnored := slices.ContainsFunc(tree.Keys(item.key()), func(name string) bool { return item.named(name).ignore.CoverAll() })
	if item.ignore.CoverAll() || found && keyIgnored {
		return w.leave(item)
	}
	var holders ownership.Ledger
	if found {
		item.live, holders = renamed.live, w.Ledger.Holding(renamed.path)
	}
	if !w.settle(item, w.judge(item, holders), item.recorded == nil) {
		w.expect(item)
		return nil
	}
	if found {
		w.remove(renamed)
	}
	w.writes++
	return item.declared
}

// itemsOf returns those items of a keyed list that can be identified.
func (f field) itemsOf(list any) []field {
	var items []field
	for i, item := range tree.List(list) {
		if step, ok := f.typ.ItemStep(i, item); ok && step.Find(tree.List(list)) == i {
			items = append(items, f.child(step))
		}
	}
	return items
}

// takeRenamed finds, among extras, what became of a missing item whose key was edited.
// To a merge that is a second item, which it would keep.
func (w *walker) takeRenamed(item field, extras *[]field) (field, bool) {
	key, answer := item.key(), tree.Map(item.answer)
	if item.live != nil || key == nil || answer == nil {
		return field{}, false
	}
	rest := tree.CloneObject(answer)
	for name := range key {
		delete(rest, name)
	}
	// Unrelated variables often have one value, such as "true".
	telling := len(rest) > 0 && item.typ.Fields["valueFrom"] == nil
	i := slices.IndexFunc(*extras, func(extra field) bool {
		holders := w.Ledger.Holding(extra.path)
		sameName := key["name"] == nil && item.typ.Fields["name"] != nil && tree.String(extra.live, "name") == tree.String(answer, "name")
		return len(holders) > 0 && len(holders.Where(hasClaim)) == 0 && (sameName || telling && item.typ.Covers(extra.live, rest))
	})
	if i < 0 {
		return field{}, false
	}
	renamed := (*extras)[i]
	*extras = slices.Delete(*extras, i, i+1)
	return renamed, true
}

// writesOrder reports whether the items are to be put in the declared order, and finds drift in it.
func (w *walker) writesOrder(f field) bool {
	switch {
	case w.locks.freeze(f) || f.ignore.CoverAll():
		return false
	case f.edited():
		return true
	case !f.typ.OrderMatters(tree.List(f.declared)):
		return false
	}
	live, answer := orderOf(f, f.live, f.answer), orderOf(f, f.answer, f.live)
	if tree.Equal(live, answer) {
		return true
	}
	recorded := !tree.Equal(orderOf(f, f.recorded, f.answer), orderOf(f, f.answer, f.recorded))
	finding := Finding{Path: f.path, Live: live, Declared: answer, Repair: w.repairs(recorded)}
	w.Findings = append(w.Findings, finding)
	if !finding.Repair {
		w.expect(f)
	}
	return finding.Repair
}

// orderOf names the declared items of list that other has too, in list's order.
func orderOf(f field, list, other any) []any {
	names := []any{}
	for _, item := range f.itemsOf(list) {
		if item.declared != nil && item.path[len(f.path)].In(other) != nil {
			names = append(names, item.key()[f.typ.Keys[0]])
		}
	}
	return names
}
