package resource

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/plumbline-dev/plumbline/internal/cluster"
	"github.com/plumbline-dev/plumbline/internal/shape"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// address names an object whether or not the cluster knows its kind.
type address struct {
	kind            schema.GroupVersionKind
	namespace, name string
}

func addressOf(s Subject, object tree.Object) address {
	a := address{s.Kind, tree.String(object, "metadata", "namespace"), tree.String(object, "metadata", "name")}
	if version, err := schema.ParseGroupVersion(tree.String(object, "apiVersion")); err == nil && version.Version != "" {
		a.kind = version.WithKind(a.kind.Kind)
	}
	a.kind.Kind = cmp.Or(tree.String(object, "kind"), a.kind.Kind)
	return a
}

// withID returns the address with the namespace and name of a resource ID.
func (a address) withID(id string) address {
	if namespace, name, namespaced := strings.Cut(id, "/"); namespaced {
		a.namespace, a.name = namespace, name
	} else {
		a.namespace, a.name = "", id
	}
	return a
}

func (a address) id() string {
	if a.namespace == "" || a.name == "" {
		return a.name
	}
	return a.namespace + "/" + a.name
}

func (a address) anyVersion() address {
	a.kind.Version = ""
	return a
}

func (a address) String() string { return strings.TrimSpace(a.kind.Kind + " " + a.id()) }

func (a address) in(resource cluster.Resource) cluster.Ref {
	if !resource.Namespaced {
		return cluster.Ref{Resource: resource, Name: a.name}
	}
	return cluster.Ref{Resource: resource, Namespace: cmp.Or(a.namespace, "default"), Name: a.name}
}

// declaredCRD is a CustomResourceDefinition that this run has checked.
type declaredCRD struct {
	object tree.Object
	// changing says that the run creates or updates it, so the cluster's view of its kind is out of date.
	changing bool
}

var crdKind = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}

func (m *Manager) noteCRD(s Subject, a address, object tree.Object, changing bool) {
	if a.kind.GroupKind() != crdKind || s.Patch {
		return
	}
	defined := schema.GroupKind{Group: tree.String(object, "spec", "group"), Kind: tree.String(object, "spec", "names", "kind")}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.crds[defined] = declaredCRD{object, changing || m.crds[defined].changing}
}

func (m *Manager) crdOf(kind schema.GroupVersionKind) declaredCRD {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.crds[kind.GroupKind()]
}

// kindShape is the best description of a kind that can be had.
type kindShape struct {
	*shape.Type
	// exact says that the server goes by this very schema, or will once this run has changed its CRD.
	exact bool
}

// shapeOf never fails: a missing schema only makes the comparison coarser.
func (m *Manager) shapeOf(ctx context.Context, kind schema.GroupVersionKind) kindShape {
	crd := m.crdOf(kind)
	if !crd.changing {
		if t, err := m.cluster.Shape(ctx, kind); err == nil {
			return kindShape{t, true}
		}
	}
	if t, found := shape.FromCRD(crd.object, kind.Version); found {
		return kindShape{t, true}
	}
	if t, found := shape.Builtin(kind); found {
		return kindShape{t.Lenient(), false}
	}
	return kindShape{shape.Schemaless(), false}
}

// strictWrites guards against a custom resource reaching the server before its CRD's update does.
// The server would drop the new fields, and the receipt would then accept their absence.
func (k kindShape) strictWrites(kind schema.GroupVersionKind) bool {
	return k.exact && !shape.IsBuiltinGroup(kind.Group)
}

// declaresKind reports whether this run has a CRD for the kind.
func (m *Manager) declaresKind(kind schema.GroupVersionKind) bool { return m.crdOf(kind).object != nil }

// scopeOf says whether a kind is namespaced, given the outcome of resolving it.
func (m *Manager) scopeOf(kind schema.GroupVersionKind, resource cluster.Resource, resolved bool) (namespaced, known bool) {
	if scope := tree.String(m.crdOf(kind).object, "spec", "scope"); scope != "" {
		return scope == "Namespaced", true
	}
	if resolved {
		return resource.Namespaced, true
	}
	return shape.BuiltinScope(kind.GroupKind())
}

// relayWarnings passes on what the server has to say about a resource's requests.
func (m *Manager) relayWarnings(ctx context.Context, s Subject) context.Context {
	return cluster.WithWarnings(ctx, func(text string) {
		// A warning has no type, only its text.
		if !m.MuteDeprecations || !strings.Contains(text, "deprecated") {
			s.Log.Warn(fmt.Sprintf("the server warns: %s", text))
		}
	})
}
