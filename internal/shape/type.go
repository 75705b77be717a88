// Package shape describes a kind's fields, as Kubernetes' OpenAPI gives them, and answers
// what follows from that alone: canonical form, equality and validity. It does no I/O.
package shape

import (
	"slices"

	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Kind is what a value must be.
type Kind int

// The kinds of value.
const (
	Any Kind = iota
	Object
	List
	String
	Integer
	Number
	Boolean
	IntOrString
	Quantity
	Bytes
)

// Type describes one field. A nil *Type is never handed out: what the schema leaves open is Untyped.
type Type struct {
	Kind Kind
	// Name is the last part of a built-in definition's name, such as "Probe".
	Name string

	Fields   map[string]*Type
	Elem     *Type // a list's items, or a map's values
	Open     bool  // fields beyond Fields are kept
	Required []string

	Keys []string // identify the items of a keyed list
	Set  bool
	// SetOfObjects is compared whole, since defaults change its items, and the server cannot apply it.
	SetOfObjects bool
	Atomic       bool // an object that is owned and replaced whole

	Default any
	// DropsEmpty is set where the server cannot tell the empty value from an absent one.
	DropsEmpty bool
	Nullable   bool
	// Immutable is set where a CRD says self == oldSelf.
	Immutable bool
	Limits    *Limits
}

// Untyped is the type of whatever no schema describes.
var Untyped = &Type{Open: true, Nullable: true}

// Field returns the type of an object's field.
func (t *Type) Field(name string) *Type {
	if field := t.Fields[name]; field != nil {
		return field
	}
	if t.Kind == Object && t.Elem != nil {
		return t.Elem
	}
	return Untyped
}

// Item returns the type of a list's items.
func (t *Type) Item() *Type {
	if t.Kind == List && t.Elem != nil {
		return t.Elem
	}
	return Untyped
}

// Child returns the type of the value that step selects.
func (t *Type) Child(step tree.Step) *Type {
	if step.IsItem {
		return t.Item()
	}
	return t.Field(step.Name)
}

// IsStruct reports whether the type is an object with named fields, as opposed to a map.
func (t *Type) IsStruct() bool { return len(t.Fields) > 0 }

func (t *Type) knows(name string) bool {
	return t.Kind != Object || t.Open || t.Elem != nil || t.Fields[name] != nil
}

// Steps returns a step for each item of list, and whether the steps identify the items by key or
// by value. They do not in an atomic list, nor where a key is missing, unknown or repeated.
func (t *Type) Steps(list []any) (steps []tree.Step, keyed bool) {
	keyed = t.Set || len(t.Keys) > 0
	for i := 0; keyed && i < len(list); i++ {
		step, ok := t.ItemStep(i, list[i])
		keyed = ok && !slices.ContainsFunc(list[:i], step.Selects)
		steps = append(steps, step)
	}
	if keyed {
		return steps, true
	}
	steps = make([]tree.Step, len(list))
	for i := range list {
		steps[i] = tree.Step{IsItem: true, Index: i}
	}
	return steps, false
}

// ItemStep returns the step that identifies an item of a keyed list or set, if it can be identified.
func (t *Type) ItemStep(index int, item any) (tree.Step, bool) {
	step := tree.Step{IsItem: true, Index: index}
	if t.Set {
		step.Member = item
		return step, item != nil && !tree.HasUnknown(item)
	}
	step.Key = tree.Object{}
	for _, name := range t.Keys {
		value := tree.Get(item, name)
		if value == nil {
			value = t.Item().Field(name).Default
		}
		if value == nil || tree.HasUnknown(value) || tree.IsUnknown(item) {
			return step, false
		}
		step.Key[name] = value
	}
	return step, len(t.Keys) > 0
}
