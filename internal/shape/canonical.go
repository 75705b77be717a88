package shape

import (
	"encoding/base64"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Respell returns a copy of v with quantities and base64 written as the server writes them.
// It keeps every key.
func (t *Type) Respell(v any) any { return t.rewrite(v, false) }

// Canonical is Respell for comparing and sending: it also drops nulls that mean "absent",
// and spells out the defaults of list keys.
func (t *Type) Canonical(v any) any { return t.rewrite(v, true) }

func (t *Type) rewrite(v any, canonical bool) any {
	switch v := v.(type) {
	case tree.Object:
		out := make(tree.Object, len(v))
		for name, child := range v {
			if field := t.Field(name); child != nil || field.Nullable || !canonical {
				out[name] = field.rewrite(child, canonical)
			}
		}
		return out
	case []any:
		out := make([]any, len(v))
		for i, item := range v {
			out[i] = t.Item().rewrite(item, canonical)
			if canonical {
				t.fillKeys(out[i])
			}
		}
		return out
	}
	if spelled, ok := t.spell(v); ok {
		return spelled
	}
	return v
}

func (t *Type) fillKeys(item any) {
	object, _ := item.(tree.Object)
	for _, name := range t.Keys {
		key := t.Item().Field(name)
		if object != nil && key.IsVoid(object[name]) && !tree.IsZero(key.Default) {
			object[name] = key.Default
		}
	}
}

// spell returns the server's spelling of a valid quantity or base64 string.
func (t *Type) spell(v any) (string, bool) {
	text, isText := v.(string)
	switch {
	case t.Kind == Quantity:
		if number, ok := tree.Number(v); ok {
			text = strconv.FormatFloat(number, 'f', -1, 64)
		}
		quantity, err := resource.ParseQuantity(strings.TrimSpace(text))
		return quantity.String(), err == nil
	case t.Kind == Bytes && isText:
		decoded, err := base64.StdEncoding.DecodeString(text)
		return base64.StdEncoding.EncodeToString(decoded), err == nil
	}
	return "", false
}

// IsVoid reports whether the server treats v as if it were absent.
func (t *Type) IsVoid(v any) bool {
	if v == nil || !t.DropsEmpty {
		return v == nil
	}
	if object, ok := v.(tree.Object); ok && t.IsStruct() {
		for name, child := range object {
			if !t.Field(name).IsVoid(child) {
				return false
			}
		}
		return true
	}
	return tree.IsZero(v)
}

// Equal reports whether two values mean the same to the server. An unknown equals nothing.
func (t *Type) Equal(a, b any) bool { return t.compare(a, b, false) }

// Covers reports whether have holds everything in want. Its objects may have further fields.
func (t *Type) Covers(have, want any) bool { return t.compare(have, want, true) }

func (t *Type) compare(a, b any, aMayAdd bool) bool {
	if b == nil && aMayAdd {
		return true
	}
	if a == nil || b == nil {
		return t.IsVoid(a) && t.IsVoid(b)
	}
	switch a := a.(type) {
	case tree.Object:
		b, ok := b.(tree.Object)
		return ok && t.compareObjects(a, b, aMayAdd)
	case []any:
		b, ok := b.([]any)
		return ok && t.compareLists(a, b, aMayAdd)
	}
	if tree.Equal(a, b) {
		return true
	}
	order, ok := t.order(a, b)
	return ok && order == 0
}

func (t *Type) compareObjects(a, b tree.Object, aMayAdd bool) bool {
	for name, child := range b {
		if !t.Field(name).compare(a[name], child, aMayAdd) {
			return false
		}
	}
	for name, child := range a {
		if _, shared := b[name]; !shared && !aMayAdd && !t.Field(name).IsVoid(child) {
			return false
		}
	}
	return true
}

func (t *Type) compareLists(a, b []any, aMayAdd bool) bool {
	if len(a) != len(b) {
		return false
	}
	steps, keyed := t.Steps(b)
	for i, step := range steps {
		counterpart := step.In(a)
		if keyed && t.OrderMatters(b) {
			counterpart = a[i]
		}
		if keyed && counterpart == nil || !t.Item().compare(counterpart, b[i], aMayAdd) {
			return false
		}
	}
	return true
}

// order compares two quantities by amount, since 1Ki and 1024 are both canonical.
func (t *Type) order(a, b any) (order int, ok bool) {
	if t.Kind != Quantity {
		return 0, false
	}
	x, okX := t.spell(a)
	y, okY := t.spell(b)
	if !okX || !okY {
		return 0, false
	}
	quantity := resource.MustParse(x)
	return quantity.Cmp(resource.MustParse(y)), true
}

// Exceeds reports whether a is a larger quantity than b.
func (t *Type) Exceeds(a, b any) bool {
	order, _ := t.order(a, b)
	return order > 0
}

// OrderMatters reports whether the order of a keyed list has a meaning. It goes by the items'
// fields, so that it holds for a pod template inside a custom resource too.
func (t *Type) OrderMatters(list []any) bool {
	item := t.Item()
	switch {
	case len(t.Keys) == 0:
		return false
	case item.Fields["image"] != nil && item.Fields["command"] != nil:
		return true // containers start in order
	case item.Fields["valueFrom"] != nil:
		return slices.ContainsFunc(list, func(variable any) bool {
			return strings.Contains(tree.String(variable, "value"), "$(") // sees earlier variables only
		})
	}
	return item.Name == "MutatingWebhook" || item.Name == "Variable"
}
