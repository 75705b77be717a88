package shape

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/plumbline-dev/plumbline/internal/tree"
)

// definition is the part of an OpenAPI v3 schema that Type is made from.
type definition struct {
	Ref        string                 `json:"$ref,omitempty"`
	AllOf      []*definition          `json:"allOf,omitempty"`
	Type       string                 `json:"type,omitempty"`
	Format     string                 `json:"format,omitempty"`
	Properties map[string]*definition `json:"properties,omitempty"`
	Additional json.RawMessage        `json:"additionalProperties,omitempty"`
	Items      *definition            `json:"items,omitempty"`
	Required   []string               `json:"required,omitempty"`
	Default    any                    `json:"default,omitempty"`
	Nullable   bool                   `json:"nullable,omitempty"`
	Limits

	Kinds       []metav1.GroupVersionKind `json:"x-kubernetes-group-version-kind,omitempty"`
	ListType    string                    `json:"x-kubernetes-list-type,omitempty"`
	ListKeys    []string                  `json:"x-kubernetes-list-map-keys,omitempty"`
	MapType     string                    `json:"x-kubernetes-map-type,omitempty"`
	MergeKey    string                    `json:"x-kubernetes-patch-merge-key,omitempty"`
	Strategy    string                    `json:"x-kubernetes-patch-strategy,omitempty"`
	IntOrString bool                      `json:"x-kubernetes-int-or-string,omitempty"`
	Preserve    bool                      `json:"x-kubernetes-preserve-unknown-fields,omitempty"`
	Embedded    bool                      `json:"x-kubernetes-embedded-resource,omitempty"`
	Validations []struct {
		Rule string `json:"rule,omitempty"`
	} `json:"x-kubernetes-validations,omitempty"`
}

const objectMeta = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"

// Document is the OpenAPI v3 description of one or more group-versions. It is safe for concurrent use.
type Document struct {
	mu          sync.Mutex
	definitions map[string]*definition
	types       map[string]*Type
}

type openAPIFile struct {
	Components struct {
		Schemas map[string]*definition `json:"schemas"`
	} `json:"components"`
}

// MarshalJSON returns the small part of the document that Parse uses.
func (d *Document) MarshalJSON() ([]byte, error) {
	var file openAPIFile
	file.Components.Schemas = d.definitions
	return json.Marshal(file)
}

// Parse reads a document as the API server publishes it.
func Parse(openAPI []byte) (*Document, error) {
	var file openAPIFile
	if err := kjson.Unmarshal(openAPI, &file); err != nil {
		return nil, fmt.Errorf("reading OpenAPI: %w", err)
	}
	return newDocument(file.Components.Schemas), nil
}

func newDocument(definitions map[string]*definition) *Document {
	return &Document{definitions: definitions, types: map[string]*Type{}}
}

// Kind returns the type of a kind, if the document has it.
func (d *Document) Kind(gvk schema.GroupVersionKind) (*Type, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for name, def := range d.definitions {
		if def != nil && slices.Contains(def.Kinds, metav1.GroupVersionKind(gvk)) {
			return asResource(d.named(name)), true
		}
	}
	return nil, false
}

// FromCRD returns the type that a CustomResourceDefinition gives one of its versions.
func FromCRD(crd tree.Object, version string) (*Type, bool) {
	for _, entry := range tree.List(crd, "spec", "versions") {
		source := tree.Map(entry, "schema", "openAPIV3Schema")
		if tree.String(entry, "name") != version || source == nil || tree.HasUnknown(source) {
			continue
		}
		var def definition
		if text, err := json.Marshal(source); err == nil && kjson.Unmarshal(text, &def) == nil {
			return asResource(newDocument(nil).convert(&def, false)), true
		}
	}
	return nil, false
}

// ServedAPIs returns what a CustomResourceDefinition adds to a cluster, as example.com/v1 and example.com/v1/Widget.
func ServedAPIs(crd tree.Object) (apis []string) {
	for _, version := range tree.List(crd, "spec", "versions") {
		if api := tree.String(crd, "spec", "group") + "/" + tree.String(version, "name"); tree.Get(version, "served") != false {
			apis = append(apis, api, api+"/"+tree.String(crd, "spec", "names", "kind"))
		}
	}
	return apis
}

// Schemaless is the type of a kind of which only the metadata is known.
func Schemaless() *Type { return asResource(Untyped) }

// asResource adds the fields that every object has, whatever its schema says of them.
func asResource(t *Type) *Type {
	root := *t
	root.Kind, root.Atomic = Object, false
	root.Fields = map[string]*Type{"apiVersion": {Kind: String}, "kind": {Kind: String}}
	maps.Copy(root.Fields, t.Fields)
	if metadata := root.Fields["metadata"]; metadata == nil || metadata.Name != "ObjectMeta" {
		root.Fields["metadata"] = builtinMetadata()
	}
	return &root
}

func (d *Document) named(name string) *Type {
	if t := d.types[name]; t != nil {
		return t
	}
	def := d.definitions[name]
	if def == nil {
		return Untyped
	}
	t := &Type{}
	d.types[name] = t
	dropsEmpty, builtin := catalogue().DropsEmpty[name]
	if builtin {
		t.Name = name[strings.LastIndex(name, ".")+1:]
	}
	d.fill(t, def, builtin)
	for _, field := range dropsEmpty {
		if t.Fields[field] != nil {
			t.Fields[field].DropsEmpty = true
		}
	}
	for field, value := range serverDefaults[t.Name] {
		if t.Fields[field] != nil {
			t.Fields[field].Default = value
		}
	}
	return t
}

// convert returns a Type of the field's own, so that the field can add to what it refers to.
func (d *Document) convert(def *definition, builtin bool) *Type {
	t := &Type{}
	if def == nil {
		*t = *Untyped
		return t
	}
	ref := def.Ref
	if len(def.AllOf) == 1 && def.AllOf[0] != nil {
		ref = cmp.Or(ref, def.AllOf[0].Ref)
	}
	if ref == "" {
		d.fill(t, def, builtin)
		return t
	}
	*t = *d.named(ref[strings.LastIndex(ref, "/")+1:])
	t.Default = def.Default
	if def.MapType != "" {
		t.Atomic = def.MapType == "atomic"
	}
	return t
}

// fill sets a type's own attributes before its children's, because a child may refer back to it.
func (d *Document) fill(t *Type, def *definition, builtin bool) {
	t.Kind = def.kind(t.Name)
	t.Required, t.Default = def.Required, def.Default
	t.Atomic = def.MapType == "atomic"
	t.Nullable = def.Nullable || t.Kind == Any
	t.Open = def.Preserve || t.Kind == Any || builtin && len(def.Properties) == 0
	t.Keys, t.Set = def.listSemantics()
	if !builtin {
		t.Limits = def.orNil()
	}
	for _, validation := range def.Validations {
		rule := strings.Join(strings.Fields(validation.Rule), "")
		t.Immutable = t.Immutable || rule == "self==oldSelf" || rule == "oldSelf==self"
	}

	t.Fields = make(map[string]*Type, len(def.Properties))
	for name, property := range def.Properties {
		t.Fields[name] = d.convert(property, builtin)
	}
	var values definition
	switch {
	case def.Items != nil:
		t.Elem = d.convert(def.Items, builtin)
		t.Elem.Open = t.Elem.Open || def.Preserve
		if t.Set && t.Elem.Kind == Object {
			t.Set, t.SetOfObjects = false, true
		}
	case string(def.Additional) == "true":
		t.Open = true
	case kjson.Unmarshal(def.Additional, &values) == nil:
		t.Elem = d.convert(&values, builtin)
	}
	if def.Embedded {
		*t = *asResource(t)
	}
}

func (def *definition) kind(name string) Kind {
	switch {
	case name == "Quantity":
		return Quantity
	case name == "IntOrString", def.IntOrString, def.Format == "int-or-string":
		return IntOrString
	case name == "RawExtension", name == "FieldsV1":
		return Any
	case def.Type == "string" && def.Format == "byte":
		return Bytes
	}
	return map[string]Kind{
		"object": Object, "array": List, "string": String, "integer": Integer, "number": Number, "boolean": Boolean,
	}[def.Type]
}

// listSemantics falls back on the older patch strategy, as the server's field manager does.
func (def *definition) listSemantics() (keys []string, set bool) {
	switch {
	case def.ListType == "map":
		return def.ListKeys, false
	case def.ListType != "" || def.Type != "array" || !strings.Contains(def.Strategy, "merge"):
		return nil, def.ListType == "set"
	case def.MergeKey != "":
		return []string{def.MergeKey}, false
	}
	return nil, true
}
