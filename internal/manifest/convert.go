package manifest

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/plumbline-dev/plumbline/internal/tree"
)

// converter makes values of the nodes of one text.
type converter struct {
	text    Text
	warn    func(string)
	aliased int
	// key is the last one seen, for messages.
	key string
}

func (c *converter) errorAt(node *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", c.text.Name, node.Line, fmt.Sprintf(format, args...))
}

func (c *converter) convert(node *yaml.Node, depth int, inAlias bool) (any, error) {
	if inAlias {
		c.aliased += 1 + len(node.Value)/64 // a long string costs memory too, once it is sent
	}
	switch {
	case depth > MaxDepth:
		return nil, c.errorAt(node, "values are nested more than %d deep", MaxDepth)
	case c.aliased > maxAliased:
		return nil, c.errorAt(node, "aliases expand to more than %d values", maxAliased)
	case node.Kind == yaml.AliasNode:
		return c.convert(node.Alias, depth+1, true)
	case node.Kind == yaml.MappingNode:
		return c.mapping(node, depth, inAlias)
	case node.Kind != yaml.SequenceNode:
		return c.scalar(node)
	}
	list := make([]any, len(node.Content))
	for i, item := range node.Content {
		var err error
		if list[i], err = c.convert(item, depth+1, inAlias); err != nil {
			return nil, err
		}
	}
	return list, nil
}

func (c *converter) mapping(node *yaml.Node, depth int, inAlias bool) (any, error) {
	object, lines := tree.Object{}, map[string]int{}
	for i := 0; i+1 < len(node.Content); i += 2 {
		key := node.Content[i]
		name, err := c.name(key, depth, inAlias)
		if err != nil {
			return nil, err
		}
		value, err := c.convert(node.Content[i+1], depth+1, inAlias)
		if err != nil {
			return nil, err
		}
		if key.Tag == "!!merge" && name == "<<" {
			if err := c.merge(object, key, value); err != nil {
				return nil, err
			}
			continue
		}
		if first, repeated := lines[name]; repeated {
			err := c.errorAt(key, "the key %q is also on line %d", name, first)
			if err := c.ambiguous(err, "remove one, or put --- between two documents"); err != nil {
				return nil, err
			}
		}
		object[name], lines[name] = value, key.Line
	}
	return object, nil
}

// ambiguous refuses two values for one key, unless the user cannot mend the text.
func (c *converter) ambiguous(err error, remedy string) error {
	if !c.text.Generated {
		return fmt.Errorf("%w; %s", err, remedy)
	}
	c.warn(err.Error() + "; the later one counts")
	return nil
}

// name spells a key as kubectl and Helm do, which read it as a value first.
func (c *converter) name(key *yaml.Node, depth int, inAlias bool) (string, error) {
	if resolved(key).Kind != yaml.ScalarNode {
		return "", c.errorAt(key, "a key must be a string; if this is a template's {{ }}, render it first")
	}
	written := resolved(key).Value
	if c.key = written; len(written) > 15 && decimal.MatchString(written) {
		return written, nil // as a key, a long number loses nothing in Pulumi
	}
	value, err := c.convert(key, depth, inAlias)
	switch value := value.(type) {
	case string:
		return value, nil
	case float64:
		c.key = strconv.FormatFloat(value, 'g', -1, 32)
	case bool, int64:
		c.key = fmt.Sprint(value)
	}
	if c.key != written {
		c.warn(c.errorAt(key, "the key %s is read as %q, as kubectl reads it; put it in quotes to keep it", written, c.key).Error())
	}
	return c.key, err
}

// merge adds the keys of the mappings after <<, of which the first counts.
func (c *converter) merge(object tree.Object, at *yaml.Node, value any) error {
	sources, isList := value.([]any)
	if !isList {
		sources = []any{value}
	}
	merged := map[string]bool{}
	for _, source := range sources {
		if tree.Map(source) == nil {
			return c.errorAt(at, "<< takes a mapping or a list of mappings")
		}
		for _, key := range tree.Keys(tree.Map(source)) {
			if merged[key] {
				continue
			}
			if earlier, present := object[key]; present && !tree.Equal(earlier, tree.Get(source, key)) {
				err := c.errorAt(at, "<< brings another value for the key %q above it, which kubectl would take and YAML would not", key)
				if err := c.ambiguous(err, "put one << first in the mapping"); err != nil {
					return err
				}
			}
			object[key], merged[key] = tree.Get(source, key), true
		}
	}
	return nil
}

// Kubernetes and Helm read YAML 1.1, which has more booleans than the parser's 1.2.
var (
	oldTrue  = regexp.MustCompile(`^(y|Y|yes|Yes|YES|on|On|ON)$`)
	oldFalse = regexp.MustCompile(`^(n|N|no|No|NO|off|Off|OFF)$`)
	decimal  = regexp.MustCompile(`^-?[1-9][0-9]*$`)
	digits   = regexp.MustCompile(`^[-+]?[0-9_]+$`)
)

// largestExact is the largest integer that survives Pulumi, which holds every number as a float.
const largestExact = 1 << 53

func (c *converter) scalar(node *yaml.Node) (any, error) {
	switch tag := node.ShortTag(); {
	case node.Style == 0 && len(node.Value) <= 3 && oldTrue.MatchString(node.Value):
		return true, nil
	case node.Style == 0 && len(node.Value) <= 3 && oldFalse.MatchString(node.Value):
		return false, nil
	case tag == "!!str", tag == "!!timestamp", tag == "!!merge":
		return node.Value, nil
	case tag != "!!null" && tag != "!!bool" && tag != "!!int" && tag != "!!float" && tag != "!!binary":
		return nil, c.errorAt(node, "the value of %q has the tag %s, which means nothing to Kubernetes; put it in quotes", c.key, tag)
	}
	var value any
	if node.Decode(&value) != nil {
		return nil, c.errorAt(node, "the value of %q is not a valid %s", c.key, node.ShortTag())
	}
	inexact := func() error {
		return c.errorAt(node, "the number at %q is too large for Pulumi to hold exactly; put it in quotes if the field takes a string", c.key)
	}
	switch v := value.(type) {
	case int:
		if value = int64(v); v > largestExact || v < -largestExact {
			return nil, inexact()
		}
	case uint64:
		return nil, inexact()
	case string:
		if !utf8.ValidString(v) {
			return nil, c.errorAt(node, "the value of %q is not text once decoded; remove !!binary to send it as base64", c.key)
		}
	case float64:
		if math.IsInf(v, 0) || math.IsNaN(v) {
			return nil, c.errorAt(node, "the value of %q is not a finite number; put it in quotes if the field takes a string", c.key)
		}
		if digits.MatchString(node.Value) && math.Abs(v) > largestExact {
			return nil, inexact()
		}
	}
	return value, nil
}
