package main

import (
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/kubernetes/scheme"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"k8s.io/kube-openapi/pkg/util"
)

// catalogue is what internal/shape knows of the built-in kinds without a cluster.
type catalogue struct {
	Schemas    map[string]any      `json:"schemas"`
	DropsEmpty map[string][]string `json:"dropsEmpty"`
	Namespaced map[string]bool     `json:"namespaced"`
	Groups     []string            `json:"groups"`
}

func newCatalogue(a *api, v3Dir string) (*catalogue, error) {
	c := &catalogue{Schemas: map[string]any{}, DropsEmpty: map[string][]string{}, Namespaced: map[string]bool{}}
	files, err := filepath.Glob(filepath.Join(v3Dir, "*.json"))
	if err != nil {
		return nil, err
	}
	for _, path := range files {
		var file struct {
			Components struct{ Schemas map[string]any }
		}
		if err := readJSON(path, &file); err != nil {
			return nil, err
		}
		maps.Copy(c.Schemas, file.Components.Schemas)
	}
	for _, schema := range c.Schemas {
		dropProse(schema)
	}

	for name := range a.definitions {
		c.DropsEmpty[name] = []string{}
	}
	seen := map[reflect.Type]bool{}
	for _, t := range scheme.Scheme.AllKnownTypes() {
		c.inspect(t, seen)
	}
	c.inspect(reflect.TypeFor[apiextensionsv1.CustomResourceDefinition](), seen)
	c.inspect(reflect.TypeFor[apiregistrationv1.APIService](), seen)

	for k, namespaced := range a.namespaced {
		c.Namespaced[strings.TrimSuffix(k.Kind+"."+k.Group, ".")] = namespaced
		c.Groups = append(c.Groups, k.Group)
	}
	slices.Sort(c.Groups)
	c.Groups = slices.Compact(c.Groups)
	return c, nil
}

func dropProse(schema any) {
	fields, _ := schema.(map[string]any)
	delete(fields, "description")
	properties, _ := fields["properties"].(map[string]any)
	for _, property := range properties {
		dropProse(property)
	}
}

// inspect records the fields that are not pointers: for those, the server's own type has no way to
// tell empty from absent.
func (c *catalogue) inspect(t reflect.Type, seen map[reflect.Type]bool) {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || seen[t] {
		return
	}
	seen[t] = true
	name := util.ToRESTFriendlyName(t.PkgPath() + "." + t.Name())
	for _, field := range reflect.VisibleFields(t) {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if key == "" || key == "-" || !isInlined(t, field) {
			continue
		}
		if _, published := c.DropsEmpty[name]; published && field.Type.Kind() != reflect.Pointer {
			c.DropsEmpty[name] = append(c.DropsEmpty[name], key)
		}
		c.inspect(field.Type, seen)
	}
}

// isInlined reports whether a field appears in t's own JSON, and not under an embedded struct's name.
func isInlined(t reflect.Type, field reflect.StructField) bool {
	for depth := 1; depth < len(field.Index); depth++ {
		if name, _, _ := strings.Cut(t.FieldByIndex(field.Index[:depth]).Tag.Get("json"), ","); name != "" {
			return false
		}
	}
	return true
}
