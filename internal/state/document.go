// Package state is the stored form of a resource, ours and the official provider's, and the
// handling of the secrets in it. It does no I/O.
package state

import (
	"slices"
	"strings"

	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Document is a set of Pulumi properties, with the marks of secrecy held apart from the values.
type Document struct {
	Object  tree.Object
	Secrets Secrets
}

// Secrets are the paths of a document's secret values.
type Secrets []tree.Path

// Cover reports whether the value at path is wholly secret.
func (s Secrets) Cover(path tree.Path) bool { return slices.ContainsFunc(s, path.HasPrefix) }

// Touch reports whether any of the value at path is secret.
func (s Secrets) Touch(path tree.Path) bool { return slices.ContainsFunc(s, path.Overlaps) }

// Below returns the marks as seen from the value at path.
func (s Secrets) Below(path tree.Path) Secrets {
	if s.Cover(path) {
		return Secrets{nil}
	}
	var below Secrets
	for _, marked := range s {
		if marked.HasPrefix(path) {
			below = append(below, marked[len(path):])
		}
	}
	return below
}

// wholeLists widens each mark to the list that it is in, since the server may move items.
func (s Secrets) wholeLists() Secrets {
	widened := make(Secrets, len(s))
	for i, path := range s {
		widened[i] = path.UpToList()
	}
	return widened
}

// Under returns the marks of a document that is put at prefix.
func (s Secrets) Under(prefix tree.Path) Secrets {
	moved := make(Secrets, len(s))
	for i, path := range s {
		moved[i] = slices.Concat(prefix, path)
	}
	return moved
}

// Field returns the object at a top-level key as a document of its own.
func (d Document) Field(name string) Document {
	sub := Document{Object: tree.Map(d.Object, name)}
	for _, path := range d.Secrets {
		switch {
		case !path.HasPrefix(tree.Fields(name)):
		case len(path) > 1:
			sub.Secrets = append(sub.Secrets, path[1:])
		default:
			for key := range sub.Object {
				sub.Secrets = append(sub.Secrets, tree.Fields(key))
			}
		}
	}
	return sub
}

// secretData are the fields of a Secret that are secret whether or not the program says so.
var secretData = Secrets{tree.Fields("data"), tree.Fields("stringData")}

// WithSecretData returns the document with a Secret's data marked.
func (d Document) WithSecretData() Document {
	if d.Object["kind"] == "Secret" && d.Object["apiVersion"] == "v1" {
		d.Secrets = slices.Concat(d.Secrets, secretData)
	}
	return d
}

// extensionKeys are the OpenAPI extensions that the SDKs spell with underscores.
var extensionKeys = []string{
	"x-kubernetes-embedded-resource", "x-kubernetes-int-or-string", "x-kubernetes-list-map-keys", "x-kubernetes-list-type",
	"x-kubernetes-map-type", "x-kubernetes-preserve-unknown-fields", "x-kubernetes-validations",
}

// DashedKey returns the cluster's spelling of a key.
func DashedKey(key string) string {
	if strings.HasPrefix(key, "x_") {
		if dashed := strings.ReplaceAll(key, "_", "-"); slices.Contains(extensionKeys, dashed) {
			return dashed
		}
	}
	return key
}

func underscoredKey(key string) string {
	if slices.Contains(extensionKeys, key) {
		return strings.ReplaceAll(key, "-", "_")
	}
	return key
}

// Dashed returns a copy of the document with its keys as the cluster spells them.
func (d Document) Dashed() Document { return d.renamed(DashedKey) }

// Underscored returns a copy of the document with its keys as the SDKs spell them.
func (d Document) Underscored() Document { return d.renamed(underscoredKey) }

func (d Document) renamed(rename func(string) string) Document {
	out := Document{Object: tree.Map(renameKeys(d.Object, rename))}
	for _, path := range d.Secrets {
		path = slices.Clone(path)
		for i := range path {
			path[i].Name = rename(path[i].Name)
		}
		out.Secrets = append(out.Secrets, path)
	}
	return out
}

func renameKeys(v any, rename func(string) string) any {
	switch v := v.(type) {
	case tree.Object:
		out := make(tree.Object, len(v))
		for key, child := range v {
			out[rename(key)] = renameKeys(child, rename)
		}
		return out
	case []any:
		out := make([]any, len(v))
		for i, item := range v {
			out[i] = renameKeys(item, rename)
		}
		return out
	}
	return v
}
