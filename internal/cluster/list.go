package cluster

import (
	"context"
	"fmt"
	"net/http"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	kjson "k8s.io/apimachinery/pkg/util/json"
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
type Page[Item any] struct {
	Items    []Item
	Version  string
	Continue string // empty on the last page
	// Remaining is the server's estimate, if it gives one.
	Remaining int
}

const (
	asMetadata       = ";as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
	metadataInJSON   = runtime.ContentTypeJSON + asMetadata + "," + runtime.ContentTypeJSON
	metadataInBinary = runtime.ContentTypeProtobuf + asMetadata + "," + metadataInJSON
)

func (q Query) prepare(request *rest.Request) {
	for name, value := range map[string]string{"labelSelector": q.Labels, "fieldSelector": q.Fields, "continue": q.Continue} {
		if value != "" {
			request.Param(name, value)
		}
	}
	if q.Limit > 0 {
		request.Param("limit", strconv.FormatInt(q.Limit, 10))
	}
	if q.MetadataOnly {
		request.SetHeader("Accept", metadataInJSON)
	}
}

// ListPage makes one request.
func (c *Cluster) ListPage(ctx context.Context, q Query) (Page[any], error) {
	q.Name = ""
	list, err := c.send(ctx, http.MethodGet, q.Ref, nil, q.prepare)
	remaining, _ := tree.Number(tree.Get(list, "metadata", "remainingItemCount"))
	return Page[any]{tree.List(list, "items"), tree.String(list, "metadata", "resourceVersion"), tree.String(list, "metadata", "continue"), int(remaining)}, err
}

// listMetadata is ListPage for metadata of which little may be wanted. In protobuf, neither side has
// to parse managedFields. A refusal may come in protobuf too, and then keeps its code but not its text.
func (c *Cluster) listMetadata(ctx context.Context, q Query) (page Page[metav1.PartialObjectMetadata], err error) {
	q.Name = ""
	request, err := c.request(ctx, http.MethodGet, q.Ref)
	if err != nil {
		return page, err
	}
	q.prepare(request)
	body, err := c.answer(ctx, request.SetHeader("Accept", metadataInBinary))
	if err != nil {
		return page, err
	}
	var list metav1.PartialObjectMetadataList
	decoder := protobuf.NewSerializer(runtime.NewScheme(), runtime.NewScheme())
	if isBinary, _, _ := decoder.RecognizesData(body); isBinary {
		_, _, err = decoder.Decode(body, nil, &list)
	} else {
		err = kjson.Unmarshal(body, &list) // an aggregated API may send whole objects, which fit too
	}
	if err != nil {
		return page, fmt.Errorf("decoding the server's answer: %w", err)
	}
	page.Items, page.Version, page.Continue = list.Items, list.ResourceVersion, list.Continue
	if list.RemainingItemCount != nil {
		page.Remaining = int(*list.RemainingItemCount)
	}
	return page, nil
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
