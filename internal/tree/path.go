package tree

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Step selects an object's field or a list's item.
type Step struct {
	Name   string // the field, unless IsItem
	IsItem bool
	Index  int    // the item's position in the document that the path was taken from
	Key    Object // finds the item of a keyed list in any document
	Member any    // finds the item of a set in any document
}

// Path leads from a document's root to a value. Its methods never change the receiver.
type Path []Step

// Fields returns the path through the named fields.
func Fields(names ...string) Path {
	path := make(Path, len(names))
	for i, name := range names {
		path[i] = Step{Name: name}
	}
	return path
}

// Append returns the path with one more step.
func (p Path) Append(step Step) Path { return append(slices.Clip(p), step) }

// Scratch returns an empty path with room to grow. A walk can extend it with the built-in append
// instead of copying it at each step, if it clones what it keeps.
func Scratch() Path { return make(Path, 0, 16) }

// Field returns the path to a field of the object at p.
func (p Path) Field(name string) Path { return p.Append(Step{Name: name}) }

// Index returns the path to an item of the list at p.
func (p Path) Index(i int) Path { return p.Append(Step{IsItem: true, Index: i}) }

// HasPrefix reports whether p is at or below prefix. Items are compared by position.
func (p Path) HasPrefix(prefix Path) bool {
	return len(p) >= len(prefix) && slices.EqualFunc(p[:len(prefix)], prefix, func(a, b Step) bool {
		return a.IsItem == b.IsItem && a.Name == b.Name && a.Index == b.Index
	})
}

// Overlaps reports whether one path is at or below the other.
func (p Path) Overlaps(other Path) bool { return p.HasPrefix(other) || other.HasPrefix(p) }

// UpToList returns the part of p that leads to its first list.
func (p Path) UpToList() Path {
	if i := slices.IndexFunc(p, func(s Step) bool { return s.IsItem }); i >= 0 {
		return p[:i]
	}
	return p
}

// String names items by their keys, as in containers[name=web].image.
func (p Path) String() string { return p.format(Step.selector) }

// Positional names items by position, in Pulumi's property path syntax.
func (p Path) Positional() string {
	return p.format(func(s Step) string { return strconv.Itoa(s.Index) })
}

var plainName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func (p Path) format(item func(Step) string) string {
	var out strings.Builder
	for i, step := range p {
		switch {
		case step.IsItem:
			out.WriteString("[" + item(step) + "]")
		case !plainName.MatchString(step.Name):
			// Pulumi's parser knows this one escape only.
			out.WriteString(`["` + strings.ReplaceAll(step.Name, `"`, `\"`) + `"]`)
		case i > 0:
			out.WriteString("." + step.Name)
		default:
			out.WriteString(step.Name)
		}
	}
	return out.String()
}

func (s Step) selector() string {
	switch {
	case s.Key != nil:
		var pairs []string
		for _, name := range Keys(s.Key) {
			pairs = append(pairs, fmt.Sprintf("%s=%v", name, s.Key[name]))
		}
		return strings.Join(pairs, ",")
	case s.Member != nil:
		return fmt.Sprintf("=%v", s.Member)
	}
	return strconv.Itoa(s.Index)
}

// Selects reports whether item has the step's key, or is its member.
func (s Step) Selects(item any) bool {
	if s.Key == nil {
		return Equal(s.Member, item)
	}
	for name, want := range s.Key {
		// The server omits a key whose value is empty.
		if got := Get(item, name); !Equal(got, want) && (got != nil || !IsZero(want)) {
			return false
		}
	}
	return true
}

// Find returns the position of the step's item in list, or -1. Of several items with one key,
// the last counts, as it does for a container's environment.
func (s Step) Find(list []any) int {
	if s.Key == nil && s.Member == nil {
		if s.Index < len(list) {
			return s.Index
		}
		return -1
	}
	for i, item := range slices.Backward(list) {
		if s.Selects(item) {
			return i
		}
	}
	return -1
}

// In returns the value that the step selects in v, or nil.
func (s Step) In(v any) any {
	if !s.IsItem {
		return Get(v, s.Name)
	}
	list, _ := v.([]any)
	if i := s.Find(list); i >= 0 {
		return list[i]
	}
	return nil
}

// In returns the value at p in v, or nil.
func (p Path) In(v any) any {
	for _, step := range p {
		v = step.In(v)
	}
	return v
}

// Set stores value at p, creating missing objects on the way but no list items.
// It changes v in place and returns the new root.
func (p Path) Set(v, value any) any {
	if len(p) == 0 {
		return value
	}
	if p[0].IsItem {
		list, _ := v.([]any)
		if i := p[0].Find(list); i >= 0 {
			list[i] = p[1:].Set(list[i], value)
		}
		return v
	}
	if v == nil {
		v = Object{}
	}
	if object, ok := v.(Object); ok {
		if child := p[1:].Set(object[p[0].Name], value); child != nil {
			object[p[0].Name] = child
		}
	}
	return v
}

// Delete removes the value at p. It changes v in place and returns the new root.
func (p Path) Delete(v any) any {
	if len(p) == 0 {
		return nil
	}
	parent, last := p[:len(p)-1], p[len(p)-1]
	switch container := parent.In(v).(type) {
	case Object:
		if !last.IsItem {
			delete(container, last.Name)
		}
	case []any:
		for last.IsItem && last.Find(container) >= 0 {
			i := last.Find(container)
			container = slices.Delete(container, i, i+1)
			if last.Key == nil && last.Member == nil {
				break
			}
		}
		return parent.Set(v, container)
	}
	return v
}
