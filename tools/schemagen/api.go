package main

import (
	"cmp"
	"encoding/json"
	"maps"
	"strings"
)

// definition is a schema in OpenAPI v2.
type definition struct {
	Description string                 `json:"description"`
	Ref         string                 `json:"$ref"`
	Type        string                 `json:"type"`
	Properties  map[string]*definition `json:"properties"`
	Additional  *definition            `json:"additionalProperties"`
	Items       *definition            `json:"items"`
	Required    []string               `json:"required"`
	Kinds       []kind                 `json:"x-kubernetes-group-version-kind"`
}

type kind struct{ Group, Version, Kind string }

func (k kind) apiVersion() string { return strings.TrimPrefix(k.Group+"/"+k.Version, "/") }

func (k kind) module() string { return cmp.Or(k.Group, "core") + "/" + k.Version }

// api is the union of several releases.
type api struct {
	definitions map[string]*definition
	// namespaced has every kind that can be stored and read back.
	namespaced map[kind]bool
}

func newAPI() *api { return &api{map[string]*definition{}, map[kind]bool{}} }

func (a *api) add(swagger string) error {
	var file struct {
		Definitions map[string]*definition
		Paths       map[string]map[string]json.RawMessage
	}
	if err := readJSON(swagger, &file); err != nil {
		return err
	}
	for name, def := range file.Definitions {
		// A field that a release has dropped is still right for the clusters before it.
		if older := a.definitions[name]; older != nil && older.Properties != nil && def.Properties != nil {
			maps.Copy(older.Properties, def.Properties)
			def.Properties = older.Properties
		}
		a.definitions[name] = def
	}
	for path, methods := range file.Paths {
		var get struct {
			Kind kind `json:"x-kubernetes-group-version-kind"`
		}
		if strings.HasSuffix(path, "/{name}") && methods["delete"] != nil && json.Unmarshal(methods["get"], &get) == nil {
			a.namespaced[get.Kind] = strings.Contains(path, "/{namespace}/")
		}
	}
	a.namespaced[kind{"", "v1", "Binding"}] = true // it can only be created, but the SDKs have it
	return nil
}
