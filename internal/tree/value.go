// Package tree handles untyped JSON documents: values, paths into them, and patterns of paths.
//
// A value is nil, bool, int64, float64, string, []any, Object or Unknown.
package tree

import (
	"maps"
	"slices"
)

// Object is a JSON object.
type Object = map[string]any

// Unknown stands for a value that a preview cannot know yet.
type Unknown struct{}

// MarshalJSON lets a document with unknowns be printed.
func (Unknown) MarshalJSON() ([]byte, error) { return []byte(`"[unknown]"`), nil }

// IsUnknown reports whether v itself is unknown.
func IsUnknown(v any) bool {
	_, unknown := v.(Unknown)
	return unknown
}

// HasUnknown reports whether v is or contains an unknown.
func HasUnknown(v any) bool {
	switch v := v.(type) {
	case Object:
		for _, child := range v {
			if HasUnknown(child) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(v, HasUnknown)
	}
	return IsUnknown(v)
}

// Clone returns a deep copy of v.
func Clone(v any) any {
	switch v := v.(type) {
	case Object:
		return CloneObject(v)
	case []any:
		out := make([]any, len(v))
		for i, item := range v {
			out[i] = Clone(item)
		}
		return out
	}
	return v
}

// CloneObject returns a deep copy of o, or nil for nil.
func CloneObject(o Object) Object {
	if o == nil {
		return nil
	}
	out := make(Object, len(o))
	for key, child := range o {
		out[key] = Clone(child)
	}
	return out
}

// Equal compares literally. Numbers compare as floats, which is how Pulumi stores them.
// An unknown equals nothing.
func Equal(a, b any) bool {
	switch a := a.(type) {
	case Object:
		b, ok := b.(Object)
		return ok && maps.EqualFunc(a, b, Equal)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, Equal)
	case Unknown:
		return false
	}
	if x, ok := Number(a); ok {
		y, ok := Number(b)
		return ok && x == y
	}
	return a == b
}

// Number returns v as a float if it is a number.
func Number(v any) (float64, bool) {
	switch v := v.(type) {
	case int64:
		return float64(v), true
	case float64:
		return v, true
	}
	return 0, false
}

// IsZero reports whether v is null, false, 0, or an empty string, list or object.
func IsZero(v any) bool {
	switch v := v.(type) {
	case Object:
		return len(v) == 0
	case []any:
		return len(v) == 0
	}
	return v == nil || v == false || v == "" || Equal(v, int64(0))
}

// Get follows fields from v and returns nil where one is missing.
func Get(v any, fields ...string) any {
	for _, field := range fields {
		object, _ := v.(Object)
		v = object[field]
	}
	return v
}

// String is Get for a string; anything else yields "".
func String(v any, fields ...string) string {
	s, _ := Get(v, fields...).(string)
	return s
}

// Map is Get for an object; anything else yields nil.
func Map(v any, fields ...string) Object {
	object, _ := Get(v, fields...).(Object)
	return object
}

// List is Get for a list; anything else yields nil.
func List(v any, fields ...string) []any {
	list, _ := Get(v, fields...).([]any)
	return list
}

// Keys returns the keys of all the objects, sorted, each once.
func Keys(objects ...Object) []string {
	var keys []string
	for _, object := range objects {
		keys = slices.AppendSeq(keys, maps.Keys(object))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// Leaves calls visit for every value under v that is neither an object nor a list.
func Leaves(v any, at Path, visit func(Path, any)) {
	switch v := v.(type) {
	case Object:
		for key, child := range v {
			Leaves(child, at.Field(key), visit)
		}
	case []any:
		for i, item := range v {
			Leaves(item, at.Index(i), visit)
		}
	default:
		visit(at, v)
	}
}
