package shape

import (
	"bytes"
	"compress/gzip"
	_ "embed"
	"fmt"
	"io"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"
)

// Written by `make generate`.
//
//go:embed builtin.json.gz
var builtinGzip []byte

type builtinCatalogue struct {
	Schemas map[string]*definition `json:"schemas"`
	// DropsEmpty has an entry for every built-in definition. OpenAPI does not say which fields
	// lose an empty value; the generator reads that from the Go types.
	DropsEmpty map[string][]string `json:"dropsEmpty"`
	// Namespaced has every kind that a release of Kubernetes has served, as "Kind.group".
	Namespaced map[string]bool `json:"namespaced"`
	Groups     []string        `json:"groups"`
}

var catalogue = sync.OnceValue(func() *builtinCatalogue {
	var c builtinCatalogue
	reader, err := gzip.NewReader(bytes.NewReader(builtinGzip))
	var text []byte
	if err == nil {
		text, err = io.ReadAll(reader)
	}
	if err == nil {
		err = kjson.Unmarshal(text, &c)
	}
	if err != nil {
		panic(fmt.Sprintf("the embedded catalogue of kinds is corrupt: %v", err))
	}
	return &c
})

var builtinDocument = sync.OnceValue(func() *Document { return newDocument(catalogue().Schemas) })

// metadataDocument is apart from builtinDocument, which asks for the metadata while it is locked.
var metadataDocument = sync.OnceValue(func() *Document { return newDocument(catalogue().Schemas) })

func builtinMetadata() *Type {
	d := metadataDocument()
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.named(objectMeta)
}

// Builtin returns a kind's type in the Kubernetes release that this build was made from.
// It stands in when the cluster's own schema cannot be had.
func Builtin(gvk schema.GroupVersionKind) (*Type, bool) { return builtinDocument().Kind(gvk) }

// BuiltinScope reports whether a kind is namespaced, if it is one of Kubernetes' own.
func BuiltinScope(kind schema.GroupKind) (namespaced, known bool) {
	namespaced, known = catalogue().Namespaced[kind.String()]
	return namespaced, known
}

// IsBuiltinGroup reports whether Kubernetes itself defines the API group, so that no CRD will add to it.
func IsBuiltinGroup(group string) bool { return slices.Contains(catalogue().Groups, group) }

// Lenient returns a copy of the type that knows no field to be wrong, for a cluster that may be newer than it.
func (t *Type) Lenient() *Type { return t.lenient(map[*Type]*Type{}) }

func (t *Type) lenient(done map[*Type]*Type) *Type {
	if t == nil || t == Untyped {
		return t
	}
	if done[t] == nil {
		open := *t
		done[t] = &open
		open.Open, open.Elem, open.Fields = true, t.Elem.lenient(done), make(map[string]*Type, len(t.Fields))
		for name, field := range t.Fields {
			open.Fields[name] = field.lenient(done)
		}
	}
	return done[t]
}
