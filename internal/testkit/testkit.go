// Package testkit holds what the unit tests share: YAML fixtures, paths as text, and seeded properties.
// A malformed fixture is a fault of the test, so it panics.
package testkit

import (
	"flag"
	"regexp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/plumbline-dev/plumbline/internal/shape"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// This runs before flags are parsed, so -rapid.seed wins; -rapid.seed=0 picks a random one.
func init() {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		must(seed.Set("1"))
	}
}

// Check runs a property on the same cases every time, unless rapid is given another seed.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	rapid.Check(t, property)
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

// Value decodes YAML as the product decodes JSON, with integers as int64. UNKNOWN stands for an unknown.
func Value(text string) any {
	asJSON, err := yaml.YAMLToJSONStrict([]byte(text))
	must(err)
	var value any
	must(kjson.Unmarshal(asJSON, &value))
	tree.Leaves(value, nil, func(path tree.Path, leaf any) {
		if leaf == "UNKNOWN" {
			value = path.Set(value, tree.Unknown{})
		}
	})
	return value
}

// Object is Value for an object.
func Object(text string) tree.Object { return Value(text).(tree.Object) }

var pathStep = regexp.MustCompile(`\["([^"]*)"]|\[([^]]*)]|([^.[]+)`)

// Path reads what tree.Path.String writes: a.b, a["b/c"], a[0], a[name=web] and a[=member].
func Path(text string) tree.Path {
	var path tree.Path
	for _, match := range pathStep.FindAllStringSubmatch(text, -1) {
		switch item := match[2]; {
		case item == "":
			path = path.Field(match[1] + match[3])
		case strings.HasPrefix(item, "="):
			path = path.Append(tree.Step{IsItem: true, Member: Value(item[1:])})
		case strings.Contains(item, "="):
			path = path.Append(tree.Step{IsItem: true, Key: Object("{" + strings.ReplaceAll(item, "=", ": ") + "}")})
		default:
			path = path.Index(int(Value(item).(int64)))
		}
	}
	return path
}

// Paths is Path for several.
func Paths(texts ...string) []tree.Path {
	var paths []tree.Path
	for _, text := range texts {
		paths = append(paths, Path(text))
	}
	return paths
}

// With returns a copy of object with a YAML value at path. An empty text removes the path.
func With(object tree.Object, path, value string) tree.Object {
	if value == "" {
		return tree.Map(Path(path).Delete(tree.Clone(object)))
	}
	return tree.Map(Path(path).Set(tree.Clone(object), Value(value)))
}

// Type returns the type of a built-in kind, or of a field within it.
func Type(apiVersion, kind, path string) *shape.Type {
	t, found := shape.Builtin(schema.FromAPIVersionAndKind(apiVersion, kind))
	if !found {
		panic("no built-in kind " + apiVersion + " " + kind)
	}
	for _, step := range Path(path) {
		t = t.Child(step)
	}
	return t
}

// CustomType returns the type of a custom resource whose spec has the given OpenAPI properties.
func CustomType(properties string) *shape.Type {
	crd := Object(`{spec: {versions: [{name: v1, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object}}}}}]}}`)
	t, _ := shape.FromCRD(With(crd, "spec.versions[0].schema.openAPIV3Schema.properties.spec.properties", properties), "v1")
	return t
}

// Objects generates small documents without nulls. Their few keys make them overlap often.
func Objects() *rapid.Generator[tree.Object] { return objects(2) }

func objects(depth int) *rapid.Generator[tree.Object] {
	values := rapid.SampledFrom([]any{"", "text", true, false, int64(0), int64(7), 0.5})
	if depth > 0 {
		nested := objects(depth - 1).AsAny()
		values = rapid.OneOf(values, nested, rapid.SliceOfN(rapid.OneOf(values, nested), 0, 3).AsAny())
	}
	return rapid.MapOfN(rapid.SampledFrom([]string{"a", "b", "c.d/e", "x-kubernetes-list-type"}), values, 0, 3)
}
