package resource

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/plumbline-dev/plumbline/internal/cluster"
	"github.com/plumbline-dev/plumbline/internal/shape"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// These serve the resources that are made of objects.

// Cluster returns the provider's connection.
func (m *Manager) Cluster() *cluster.Cluster { return m.cluster }

// Scope says whether a kind is namespaced: by built-in knowledge, a CRD of this run, or the cluster.
func (m *Manager) Scope(ctx context.Context, kind schema.GroupVersionKind) (namespaced, known bool, err error) {
	if namespaced, known = m.scopeOf(kind, cluster.Resource{}, false); known || m.cluster.Offline() {
		return namespaced, known, nil
	}
	resource, err := m.cluster.ResolveAnyVersion(ctx, kind)
	if cluster.AsUnknownKind(err) != nil {
		return false, false, nil
	}
	return resource.Namespaced, err == nil, err
}

// Mistyped reports the values of a built-in object that have the wrong type. A custom kind's schema
// may be about to change.
func (m *Manager) Mistyped(ctx context.Context, kind schema.GroupVersionKind, object tree.Object) []shape.Problem {
	if !shape.IsBuiltinGroup(kind.Group) {
		return nil
	}
	return m.shapeOf(ctx, kind).Validate(object, object)
}

// DeclaredAPIs are those that this run's CRDs add, as a chart's capabilities name them.
func (m *Manager) DeclaredAPIs() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	var apis []string
	for _, crd := range m.crds {
		apis = append(apis, shape.ServedAPIs(crd.object)...)
	}
	return apis
}

// MakesObjects reports whether this is a preview that has so far planned a new object.
func (m *Manager) MakesObjects() (makes bool) {
	m.willMake.Range(func(_, _ any) bool { makes = true; return false })
	return makes
}
