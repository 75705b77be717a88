package manifest

import (
	"fmt"
	"math"
	"regexp"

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
		c.aliased++
	}
	switch {
	case depth > MaxDepth:
		return nil, c.errorAt(node, "values are nested more than %d deep", MaxDepth)
	case c.aliased > maxAliased:
		return nil, c.errorAt(node, "aliases expand to more than %d values", maxAliased)
	case node.Kind == yaml.AliasNode:
		c.aliased += len(node.Alias.Value) / 64 // a long string costs memory too, once it is sent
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
		key := resolved(node.Content[i])
		if key.Kind != yaml.ScalarNode {
			return nil, c.errorAt(key, "a key must be a string; if this is a template's {{ }}, render it first")
		}
		c.key = key.Value
		value, err := c.convert(node.Content[i+1], depth+1, inAlias)
		if err != nil {
			return nil, err
		}
		if key.Tag == "!!merge" {
			if !mergeInto(object, value) {
				return nil, c.errorAt(key, "<< takes a mapping or a list of mappings")
			}
			continue
		}
		if first, repeated := lines[key.Value]; repeated {
			err := c.errorAt(key, "the key %q is also on line %d", key.Value, first)
			if !c.text.Generated {
				return nil, fmt.Errorf("%w; remove one, or put --- between two documents", err)
			}
			c.warn(err.Error() + "; the later one counts")
		}
		object[key.Value], lines[key.Value] = value, key.Line
	}
	return object, nil
}

// mergeInto adds the keys that object lacks.
func mergeInto(object tree.Object, value any) bool {
	sources, isList := value.([]any)
	if !isList {
		sources = []any{value}
	}
	for _, source := range sources {
		if tree.Map(source) == nil {
			return false
		}
		for key, child := range tree.Map(source) {
			if _, present := object[key]; !present {
				object[key] = child
			}
		}
	}
	return true
}

// Kubernetes and Helm read YAML 1.1, which has more booleans than the parser's 1.2.
var (
	oldTrue  = regexp.MustCompile(`^(y|Y|yes|Yes|YES|on|On|ON)$`)
	oldFalse = regexp.MustCompile(`^(n|N|no|No|NO|off|Off|OFF)$`)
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
	switch number := value.(type) {
	case int:
		if value = int64(number); number > largestExact || number < -largestExact {
			return nil, inexact()
		}
	case uint64:
		return nil, inexact()
	case float64:
		if math.IsInf(number, 0) || math.IsNaN(number) || digits.MatchString(node.Value) && math.Abs(number) > largestExact {
			return nil, inexact()
		}
	}
	return value, nil
}
