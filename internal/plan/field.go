package plan

import (
	"github.com/plumbline-dev/plumbline/internal/shape"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// field is one place in the object, seen in every document at once. A nil value is an absent one.
type field struct {
	path   tree.Path
	typ    *shape.Type
	ignore tree.Patterns
	// sealed says that a CRD forbids changes here or above.
	sealed bool
	// derive gives the field's default from its siblings, if it has one that depends on them.
	derive   func(tree.Object) any
	siblings tree.Object // as declared

	declared, sent, answer, live, recorded any
}

func (f field) child(step tree.Step) field {
	c := field{
		path: f.path.Append(step), typ: f.typ.Child(step), ignore: f.ignore.Below(step),
		declared: step.In(f.declared), sent: step.In(f.sent), answer: step.In(f.answer),
		live: step.In(f.live), recorded: step.In(f.recorded),
	}
	if f.typ.Name != "" {
		c.derive, c.siblings = derivedDefaults[f.typ.Name+"."+step.Name], tree.Map(f.declared)
	}
	// The server runs a transition rule only where there is both an old and a new value.
	c.sealed = f.sealed || c.typ.Immutable && c.live != nil && c.declared != nil
	return c
}

func (f field) named(name string) field { return f.child(tree.Step{Name: name}) }

func (f field) at(path tree.Path) field {
	for _, step := range path {
		f = f.child(step)
	}
	return f
}

// key returns the key of the list item at f, or nil.
func (f field) key() tree.Object { return f.path[len(f.path)-1].Key }

func (f field) edited() bool { return !f.typ.Equal(f.sent, f.declared) }

// isGranular reports whether v is an object whose fields are owned one by one.
func (f field) isGranular(v any) bool {
	_, isObject := v.(tree.Object)
	return isObject && !f.typ.Atomic
}

// items returns the steps to the items of v, if it is a list whose items are owned one by one.
func (f field) items(v any) ([]tree.Step, bool) {
	list, isList := v.([]any)
	if !isList && v != nil {
		return nil, false
	}
	return f.typ.Steps(list)
}

// overlay returns a copy of base in which the paths that patterns cover have source's values.
// An item that only one side has stays as it is in base.
func overlay(t *shape.Type, base, source any, patterns tree.Patterns) any {
	if patterns.CoverAll() {
		return tree.Clone(source)
	}
	if len(patterns) == 0 {
		return tree.Clone(base)
	}
	switch list := base.(type) {
	case []any:
		out := tree.List(tree.Clone(list))
		steps, _ := t.Steps(list)
		for i, step := range steps {
			if counterpart := step.In(source); counterpart != nil {
				out[i] = overlay(t.Item(), list[i], counterpart, patterns.Below(step))
			}
		}
		return out
	case tree.Object, nil:
		return overlayObject(t, tree.Map(base), tree.Map(source), patterns)
	}
	return base
}

func overlayObject(t *shape.Type, base, source tree.Object, patterns tree.Patterns) any {
	out := tree.Object{}
	for _, name := range tree.Keys(base, source) {
		old, present := base[name]
		value := overlay(t.Field(name), old, source[name], patterns.Below(tree.Step{Name: name}))
		if value != nil || present && old == nil {
			out[name] = value
		}
	}
	if base == nil && len(out) == 0 {
		return nil
	}
	return out
}
