package plan

import (
	"slices"

	"github.com/plumbline-dev/plumbline/internal/shape"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Result returns the object that the write leaves, before the server's defaults and admission.
// Unlike the server's own merge it copes with repeated keys and with unknowns.
func (w Write) Result(t *shape.Type, live tree.Object) tree.Object {
	result := tree.Clone(live)
	for _, path := range w.Remove {
		result = path.Delete(result)
	}
	return tree.Map(merge(t, result, tree.Clone(w.Desired)))
}

func merge(t *shape.Type, live, desired any) any {
	switch desired := desired.(type) {
	case tree.Object:
		object := tree.Map(live)
		if object == nil || t.Atomic {
			return desired
		}
		for name, child := range desired {
			object[name] = merge(t.Field(name), object[name], child)
		}
		return object
	case []any:
		if steps, keyed := t.Steps(desired); keyed {
			return mergeItems(t, tree.List(live), desired, steps)
		}
	}
	return desired
}

// mergeItems orders items as server-side apply does: the desired ones in their own order, and each
// other one before the desired item that it stood before.
func mergeItems(t *shape.Type, live, desired []any, steps []tree.Step) []any {
	merged, rest := []any{}, live
	takeOthersUpTo := func(next int) {
		for ; len(rest) > 0 && (next < 0 || !steps[next].Selects(rest[0])); rest = rest[1:] {
			if !slices.ContainsFunc(steps, func(step tree.Step) bool { return step.Selects(rest[0]) }) {
				merged = append(merged, rest[0])
			}
		}
	}
	for i, step := range steps {
		next := slices.IndexFunc(steps[i:], func(step tree.Step) bool { return step.Find(live) >= 0 })
		if next >= 0 {
			next += i
		}
		takeOthersUpTo(next)
		merged = append(merged, merge(t.Item(), step.In(live), desired[i]))
	}
	takeOthersUpTo(-1)
	return merged
}
