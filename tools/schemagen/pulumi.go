package main

import (
	"maps"
	"slices"
	"strings"
)

// These are the parts of Pulumi's package schema that the generator uses.

type pulumiPackage struct {
	Name        string                  `json:"name"`
	DisplayName string                  `json:"displayName"`
	Description string                  `json:"description"`
	License     string                  `json:"license"`
	Config      map[string]properties   `json:"config"`
	Provider    resourceSpec            `json:"provider"`
	Types       map[string]objectSpec   `json:"types"`
	Resources   map[string]resourceSpec `json:"resources"`
}

type properties map[string]property

type property struct {
	Description string     `json:"description,omitempty"`
	Type        string     `json:"type,omitempty"`
	Ref         string     `json:"$ref,omitempty"`
	Items       *property  `json:"items,omitempty"`
	Additional  *property  `json:"additionalProperties,omitempty"`
	OneOf       []property `json:"oneOf,omitempty"`
	Const       string     `json:"const,omitempty"`
	Secret      bool       `json:"secret,omitempty"`
}

type objectSpec struct {
	Description string     `json:"description,omitempty"`
	Type        string     `json:"type"`
	Properties  properties `json:"properties,omitempty"`
	Required    []string   `json:"required,omitempty"`
}

type resourceSpec struct {
	objectSpec
	Inputs         properties  `json:"inputProperties"`
	RequiredInputs []string    `json:"requiredInputs,omitempty"`
	IsComponent    bool        `json:"isComponent,omitempty"`
	ListInputs     *objectSpec `json:"listInputs,omitempty"`
	Aliases        []alias     `json:"aliases,omitempty"`
}

type alias struct {
	Type string `json:"type"`
}

const patch = "Patch"

// builder turns definitions into types as the resources come to refer to them.
type builder struct {
	*api
	pulumiPackage
	// modules maps the Go package in a definition's name to its Pulumi module.
	modules map[string]string
}

func newPackage(a *api) pulumiPackage {
	b := builder{api: a, modules: map[string]string{"io.k8s.apimachinery.pkg.apis.meta.v1": "meta/v1"}, pulumiPackage: pulumiPackage{
		Name: "kubernetes", DisplayName: "Kubernetes (Plumbline)", License: "Apache-2.0",
		Description: "Plumbline, a Pulumi provider for Kubernetes. The descriptions of kinds and fields are from Kubernetes (Apache-2.0).",
		Config:      map[string]properties{"variables": configKeys},
		Provider:    resourceSpec{objectSpec: objectSpec{Type: "object", Description: "A connection to one cluster."}, Inputs: configKeys},
		Types:       maps.Clone(configTypes), Resources: map[string]resourceSpec{},
	}}
	named := map[kind]string{}
	for name, def := range a.definitions {
		if len(def.Kinds) == 1 && !strings.HasPrefix(name, "io.k8s.apimachinery.") {
			b.modules[name[:strings.LastIndex(name, ".")]] = def.Kinds[0].module()
			named[def.Kinds[0]] = name
		}
	}
	for k := range a.namespaced {
		b.addResource(k, named[k], "")
		b.addResource(k, named[k], patch)
		if list := (kind{k.Group, k.Version, k.Kind + "List"}); named[list] != "" {
			b.addResource(list, named[list], "")
		}
	}
	maps.Copy(b.Resources, composites())
	maps.Copy(b.Types, helmTypes)
	return b.pulumiPackage
}

func token(k kind, suffix string) string { return "kubernetes:" + k.module() + ":" + k.Kind + suffix }

func (b *builder) addResource(k kind, name, suffix string) {
	outputs := b.object(name, suffix)
	inputs := maps.Clone(outputs.Properties)
	delete(inputs, "status")
	spec := resourceSpec{objectSpec: outputs, Inputs: inputs, Aliases: b.aliases(k, suffix)}
	spec.RequiredInputs = slices.DeleteFunc(slices.Clone(outputs.Required), func(name string) bool {
		return name == "status" || name == "metadata" // a name can be left to auto-naming
	})
	if spec.Required = nil; suffix == "" {
		spec.Required = slices.Sorted(maps.Keys(inputs))
	}
	if namespaced, isObject := b.namespaced[k]; isObject && suffix == "" {
		spec.ListInputs = listInputs(namespaced)
	}
	b.Resources[token(k, suffix)] = spec
}

func listInputs(namespaced bool) *objectSpec {
	inputs := properties{"name": text("The object's name."), "labelSelector": text("A label selector."), "fieldSelector": text("A field selector.")}
	if namespaced {
		inputs["namespace"] = text("The namespace. The default is all of them.")
	}
	return &objectSpec{Type: "object", Properties: inputs}
}

// movedGroups pairs the groups between which kinds have moved.
var movedGroups = [][2]string{{"extensions", "apps"}, {"extensions", "networking.k8s.io"}, {"extensions", "policy"}, {"", "events.k8s.io"}}

// aliases make a change of apiVersion an update of the same resource.
func (b *builder) aliases(k kind, suffix string) []alias {
	var found []alias
	for other := range b.namespaced {
		related := other.Group == k.Group ||
			slices.Contains(movedGroups, [2]string{k.Group, other.Group}) || slices.Contains(movedGroups, [2]string{other.Group, k.Group})
		if other.Kind != k.Kind || !related {
			continue
		}
		if other != k {
			found = append(found, alias{token(other, suffix)})
		}
		if other.Group == "apiregistration.k8s.io" {
			found = append(found, alias{token(kind{"apiregistration", other.Version, other.Kind}, suffix)})
		}
	}
	slices.SortFunc(found, func(a, b alias) int { return strings.Compare(a.Type, b.Type) })
	return found
}

func (b *builder) object(name, suffix string) objectSpec {
	def := b.definitions[name]
	spec := objectSpec{Type: "object", Description: def.Description, Properties: properties{}}
	if suffix == "" {
		spec.Required = slices.Clone(def.Required)
	}
	for field, schema := range def.Properties {
		p := b.property(schema, suffix)
		if suffix == "" {
			p.Description = schema.Description // a Patch's twin would only repeat it
		}
		if len(def.Kinds) == 1 {
			p.Const = map[string]string{"apiVersion": def.Kinds[0].apiVersion(), "kind": def.Kinds[0].Kind}[field]
			p.Secret = def.Kinds[0].Kind == "Secret" && (field == "data" || field == "stringData")
		}
		if strings.HasPrefix(field, "x-kubernetes-") {
			field = strings.ReplaceAll(field, "-", "_")
		}
		spec.Properties[field] = p
	}
	return spec
}

var anyJSON = property{Ref: "pulumi.json#/Json"}

func (b *builder) property(schema *definition, suffix string) property {
	switch {
	case schema.Ref != "":
		return b.reference(strings.TrimPrefix(schema.Ref, "#/definitions/"), suffix)
	case schema.Items != nil:
		return property{Type: "array", Items: new(b.property(schema.Items, suffix))}
	case schema.Additional != nil:
		return property{Type: "object", Additional: new(b.property(schema.Additional, suffix))}
	case schema.Type == "" || schema.Type == "object":
		return anyJSON
	}
	return property{Type: schema.Type}
}

func (b *builder) reference(name, suffix string) property {
	dot := strings.LastIndex(name, ".")
	goPackage, short, def := name[:dot], name[dot+1:], b.definitions[name]
	schemaOr := func(other property) property {
		return property{OneOf: []property{b.reference(goPackage+".JSONSchemaProps", suffix), other}}
	}
	switch {
	case short == "IntOrString":
		return property{OneOf: []property{{Type: "integer"}, {Type: "string"}}}
	case short == "JSONSchemaPropsOrBool":
		return schemaOr(property{Type: "boolean"})
	case short == "JSONSchemaPropsOrArray":
		return schemaOr(property{Type: "array", Items: &anyJSON})
	case short == "JSONSchemaPropsOrStringArray":
		return schemaOr(property{Type: "array", Items: &property{Type: "string"}})
	case len(def.Properties) == 0 || short == "RawExtension":
		return b.property(&definition{Type: def.Type}, suffix)
	}
	typeToken := "kubernetes:" + b.modules[goPackage] + ":" + short + suffix
	if _, started := b.Types[typeToken]; !started {
		b.Types[typeToken] = objectSpec{} // a type may refer to itself
		b.Types[typeToken] = b.object(name, suffix)
	}
	return property{Ref: "#/types/" + typeToken}
}
