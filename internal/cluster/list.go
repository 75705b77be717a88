package cluster

import (
	"context"
	"net/http"
	"strconv"

	"k8s.io/client-go/rest"

	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Query selects objects of one kind. An empty namespace means all.
type Query struct {
	Ref
	Labels, Fields string
	Limit          int64
	Continue       string
	MetadataOnly   bool
}

// Page is a part of a list.
type Page struct {
	Items    []any
	Version  string
	Continue string // empty on the last page
	// Remaining is the server's estimate, if it gives one.
	Remaining int
}

// ListPage makes one request.
func (c *Cluster) ListPage(ctx context.Context, q Query) (Page, error) {
	q.Name = ""
	list, err := c.send(ctx, http.MethodGet, q.Ref, nil, func(request *rest.Request) {
		for name, value := range map[string]string{"labelSelector": q.Labels, "fieldSelector": q.Fields, "continue": q.Continue} {
			if value != "" {
				request.Param(name, value)
			}
		}
		if q.Limit > 0 {
			request.Param("limit", strconv.FormatInt(q.Limit, 10))
		}
		if q.MetadataOnly {
			request.SetHeader("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json")
		}
	})
	remaining, _ := tree.Number(tree.Get(list, "metadata", "remainingItemCount"))
	return Page{tree.List(list, "items"), tree.String(list, "metadata", "resourceVersion"), tree.String(list, "metadata", "continue"), int(remaining)}, err
}

// Find returns what a query selects, in one request. With a name it needs no permission to list.
func (c *Cluster) Find(ctx context.Context, q Query) ([]any, error) {
	if q.Name == "" {
		page, err := c.ListPage(ctx, q)
		return page.Items, err
	}
	object, err := c.Get(ctx, q.Ref)
	if object == nil {
		return nil, err
	}
	return []any{object}, nil
}
