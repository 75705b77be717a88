package shape

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agext/levenshtein"

	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Problem is something wrong with one field. Its text never holds the field's value.
type Problem struct {
	Path tree.Path
	Text string
}

func (p Problem) String() string { return p.Path.Positional() + " " + p.Text }

// visit calls do for v and everything in it that the schema describes, until do returns false.
// The path is valid only during the call.
func (t *Type) visit(v any, at tree.Path, do func(*Type, any, tree.Path) bool) {
	if t == Untyped || tree.IsUnknown(v) || !do(t, v, at) {
		return
	}
	switch v := v.(type) {
	case tree.Object:
		for _, name := range tree.Keys(v) {
			t.Field(name).visit(v[name], append(at, tree.Step{Name: name}), do)
		}
	case []any:
		for i, item := range v {
			t.Item().visit(item, append(at, tree.Step{IsItem: true, Index: i}), do)
		}
	}
}

// Prune removes from object the fields that the schema does not know, and reports them.
func (t *Type) Prune(object tree.Object) []Problem {
	var problems []Problem
	t.visit(object, tree.Scratch(), func(t *Type, v any, at tree.Path) bool {
		fields, _ := v.(tree.Object)
		for _, name := range tree.Keys(fields) {
			if t.knows(name) {
				continue
			}
			if fields[name] != nil {
				problems = append(problems, Problem{at.Field(name), "is not a known field" + Suggest(name, t.fieldNames())})
			}
			delete(fields, name)
		}
		return true
	})
	return problems
}

func (t *Type) fieldNames() []string {
	names := make([]string, 0, len(t.Fields))
	for name := range t.Fields {
		names = append(names, name)
	}
	return names
}

// Suggest returns a remark on the candidate that name is likely a misspelling of, or "".
func Suggest(name string, candidates []string) string {
	best, bestDistance := "", min(3, len(name)/2+1)
	for _, candidate := range slices.Sorted(slices.Values(candidates)) {
		if d := levenshtein.Distance(strings.ToLower(name), strings.ToLower(candidate), nil); d < bestDistance {
			best, bestDistance = candidate, d
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf(" (did you mean %q?)", best)
}

// Validate reports values of the wrong type, and values outside a CRD's limits. Like the server,
// it lets a value outside the limits pass if it is the same in previous.
func (t *Type) Validate(object, previous tree.Object) []Problem {
	var problems []Problem
	t.visit(object, tree.Scratch(), func(t *Type, v any, at tree.Path) bool {
		text := t.mismatch(v, len(at) > 0 && at[len(at)-1].IsItem)
		if text == "" && v != nil && t.Limits != nil && !tree.Equal(v, at.In(previous)) {
			text = t.Limits.violation(v)
		}
		if text != "" {
			problems = append(problems, Problem{slices.Clone(at), text})
		}
		return text == ""
	})
	return problems
}

// Missing reports required fields that are absent. Admission may still fill them in, so the
// server's own verdict is better where it can be had.
func (t *Type) Missing(object tree.Object) []Problem {
	var problems []Problem
	t.visit(object, tree.Scratch(), func(t *Type, v any, at tree.Path) bool {
		fields, isObject := v.(tree.Object)
		for _, name := range t.Required {
			_, present := fields[name]
			// Built-in kinds mark many a list as required that may be empty.
			mayBeEmpty := t.Field(name).DropsEmpty && name != "containers"
			if isObject && !present && t.Field(name).Default == nil && !mayBeEmpty {
				problems = append(problems, Problem{at.Field(name), "is required"})
			}
		}
		return !at.HasPrefix(tree.Fields("status"))
	})
	return problems
}

func (t *Type) mismatch(v any, isItem bool) string {
	if v == nil && (!isItem || t.Nullable || t.Kind != Object) {
		return ""
	}
	got := kindOf(v)
	fits := map[Kind]bool{
		Any: true, got: true,
		Number:      got == Integer || got == Number,
		IntOrString: got == Integer || got == String,
		Quantity:    got == Integer || got == Number || got == String,
		Bytes:       got == String,
	}[t.Kind]
	_, spelled := t.spell(v)
	switch {
	case v == nil:
		return "is null; remove the item"
	case !fits && t.Kind == String && got != Object && got != List:
		return fmt.Sprintf("must be a string, not %s; put it in quotes", kindNames[got])
	case !fits:
		return fmt.Sprintf("must be %s, not %s", kindNames[t.Kind], kindNames[got])
	case t.Kind == Quantity && !spelled:
		return "is not a quantity; write it like 500m, 2 or 128Mi"
	case t.Kind == Bytes && !spelled:
		return "is not valid base64; encode it"
	}
	return ""
}

var kindNames = map[Kind]string{
	Object: "an object", List: "a list", String: "a string", Integer: "an integer", Number: "a number",
	Boolean: "a boolean", IntOrString: "an integer or a string", Quantity: "a quantity", Bytes: "a base64 string",
}

func kindOf(v any) Kind {
	switch v.(type) {
	case tree.Object:
		return Object
	case []any:
		return List
	case string:
		return String
	case bool:
		return Boolean
	}
	if number, ok := tree.Number(v); ok && number == math.Trunc(number) {
		return Integer
	}
	return Number
}

// Limits are the bounds that a CRD puts on a value.
type Limits struct {
	Enum      []any    `json:"enum,omitempty"`
	Minimum   *float64 `json:"minimum,omitempty"`
	Maximum   *float64 `json:"maximum,omitempty"`
	MinLength *int     `json:"minLength,omitempty"`
	MaxLength *int     `json:"maxLength,omitempty"`
	MinItems  *int     `json:"minItems,omitempty"`
	MaxItems  *int     `json:"maxItems,omitempty"`
	Pattern   string   `json:"pattern,omitempty"`
}

func (l *Limits) orNil() *Limits {
	if l.Enum == nil && l.Pattern == "" && l.Minimum == nil && l.Maximum == nil &&
		l.MinLength == nil && l.MaxLength == nil && l.MinItems == nil && l.MaxItems == nil {
		return nil
	}
	return l
}

func (l *Limits) violation(v any) string {
	if len(l.Enum) > 0 && !tree.HasUnknown(v) && !slices.ContainsFunc(l.Enum, func(e any) bool { return tree.Equal(e, v) }) {
		allowed, _ := json.Marshal(l.Enum)
		return "must be one of " + string(allowed)
	}
	switch v := v.(type) {
	case string:
		if matches, err := regexp.MatchString(l.Pattern, v); err == nil && !matches {
			return "must match " + l.Pattern
		}
		return outside(utf8.RuneCountInString(v), l.MinLength, l.MaxLength, "must have %s %v characters")
	case []any:
		return outside(len(v), l.MinItems, l.MaxItems, "must have %s %v items")
	}
	if number, ok := tree.Number(v); ok {
		return outside(number, l.Minimum, l.Maximum, "must be %s %v")
	}
	return ""
}

func outside[N int | float64](n N, least, most *N, format string) string {
	switch {
	case least != nil && n < *least:
		return fmt.Sprintf(format, "at least", *least)
	case most != nil && n > *most:
		return fmt.Sprintf(format, "at most", *most)
	}
	return ""
}

// KeysAreSound reports whether every item of a keyed list or set has a key of its own.
// The server accepts some that do not, such as two variables of one name, but not by apply.
func (t *Type) KeysAreSound(object tree.Object) bool { return len(t.UnsoundKeys(object)) == 0 }

// UnsoundKeys reports the lists whose keys are not sound.
func (t *Type) UnsoundKeys(object tree.Object) []Problem {
	var problems []Problem
	t.visit(object, tree.Scratch(), func(t *Type, v any, at tree.Path) bool {
		if list, isList := v.([]any); isList && (t.Set || t.SetOfObjects || len(t.Keys) > 0) {
			if _, keyed := t.Steps(list); !keyed {
				problems = append(problems, Problem{slices.Clone(at), "must give each item its own " + cmp.Or(strings.Join(t.Keys, " and "), "value")})
			}
		}
		return true
	})
	return problems
}
