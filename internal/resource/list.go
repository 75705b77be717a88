package resource

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/plumbline-dev/plumbline/internal/cluster"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Filter selects the objects to list. An empty namespace means all.
type Filter struct{ Namespace, Name, Labels, Fields string }

// Listed is an object that can be imported.
type Listed struct{ ID, Name string }

// List returns up to limit objects, and the position of the rest if there are more.
func (m *Manager) List(ctx context.Context, kind schema.GroupVersionKind, filter Filter, limit int64, position string) ([]Listed, string, error) {
	resource, err := m.cluster.Resolve(ctx, kind)
	if err != nil {
		return nil, "", refused(address{kind: kind}, "list", err)
	}
	if filter.Namespace != "" && !resource.Namespaced {
		return nil, "", fmt.Errorf("%s is cluster-scoped; leave namespace out of the query", kind.Kind)
	}
	if filter.Name != "" {
		filter.Fields = strings.Trim(fields.OneTermEqualSelector("metadata.name", filter.Name).String()+","+filter.Fields, ",")
	}
	page, err := m.cluster.ListPage(ctx, cluster.Query{
		Ref: cluster.Ref{Resource: resource, Namespace: filter.Namespace}, Labels: filter.Labels, Fields: filter.Fields,
		Limit: limit, Continue: position, MetadataOnly: true,
	})
	if err != nil {
		return nil, "", refused(address{kind: kind}, "list", err)
	}
	listed := make([]Listed, len(page.Items))
	for i, item := range page.Items {
		a := addressOf(Subject{Kind: kind}, tree.Map(item))
		listed[i] = Listed{a.id(), a.name}
	}
	return listed, page.Continue, nil
}
