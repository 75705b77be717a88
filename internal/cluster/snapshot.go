package cluster

import (
	"context"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/plumbline-dev/plumbline/internal/ownership"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// collection is a Ref without a name.
type collection Ref

func collectionOf(ref Ref) collection {
	if !ref.Namespaced {
		ref.Namespace = ""
	}
	return collection{Resource: ref.Resource, Namespace: ref.Namespace}
}

const (
	// pageSize also bounds the cost of a namespace full of other people's objects.
	pageSize = 500
	// itemsPerGet is about how many items of a list cost as much as one request of their own.
	itemsPerGet = 30
	// fewestMisses are always read one by one.
	fewestMisses = 2
)

// snapshot is what planning knows of a collection. It starts as one page of metadata, which shows
// where a recorded object is still current. Once the GETs for the others have cost as much as a
// whole list would, it takes that list.
type snapshot struct {
	mu       sync.Mutex
	metadata map[string]tree.Object
	size     int // zero if the collection cannot be listed
	misses   int
	objects  map[string]tree.Object // each is handed out once
}

// Observe is Get for planning, where the engine asks about one object at a time. recorded may be nil.
func (c *Cluster) Observe(ctx context.Context, ref Ref, recorded tree.Object) (tree.Object, error) {
	if _, written := c.written.Load(ref); !written {
		if live := c.snapshot(ctx, ref).find(ctx, c, ref, recorded); live != nil {
			return live, nil
		}
	}
	return c.Get(ctx, ref)
}

func (c *Cluster) snapshot(ctx context.Context, ref Ref) *snapshot {
	s, _ := c.snapshots.get(collectionOf(ref), func() (*snapshot, error) {
		page, err := c.ListPage(ctx, Query{Ref: ref, Limit: pageSize, MetadataOnly: true})
		s := &snapshot{metadata: map[string]tree.Object{}, size: len(page.Items) + page.Remaining}
		for _, item := range page.Items {
			s.metadata[tree.String(item, "metadata", "name")] = tree.Map(item, "metadata")
		}
		return s, err
	})
	return s
}

func (s *snapshot) find(ctx context.Context, c *Cluster, ref Ref, recorded tree.Object) tree.Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	apiVersion, metadata := ref.Kind.GroupVersion().String(), s.metadata[ref.Name]
	unchanged := func(field string) bool {
		return tree.String(metadata, field) != "" && tree.String(metadata, field) == tree.String(recorded, "metadata", field)
	}
	if unchanged("uid") && unchanged("resourceVersion") && recorded["apiVersion"] == apiVersion {
		live := maps.Clone(recorded)
		live["metadata"] = metadata
		return live
	}
	if s.misses++; s.objects == nil && s.size > 0 && s.misses > max(fewestMisses, s.size/itemsPerGet) {
		s.objects = map[string]tree.Object{}
		_ = c.listAll(ctx, Query{Ref: ref}, func(item tree.Object) { // what a failed list lacks gets a GET
			item["apiVersion"], item["kind"] = apiVersion, ref.Kind.Kind
			s.objects[tree.String(item, "metadata", "name")] = item
		})
	}
	live := s.objects[ref.Name]
	delete(s.objects, ref.Name)
	return live
}

func (c *Cluster) listAll(ctx context.Context, query Query, take func(tree.Object)) error {
	for query.Limit = pageSize; ; {
		page, err := c.ListPage(ctx, query)
		for _, item := range page.Items {
			take(tree.Map(item))
		}
		if query.Continue = page.Continue; query.Continue == "" {
			return err
		}
	}
}

// Marked returns the names of the objects of ref's kind and namespace that bear a pending mark.
func (c *Cluster) Marked(ctx context.Context, ref Ref, mark string) ([]string, error) {
	byMark, err := c.unrecorded.get(collectionOf(ref), func() (map[string][]string, error) {
		byMark := map[string][]string{}
		return byMark, c.listAll(ctx, Query{Ref: ref, MetadataOnly: true}, func(item tree.Object) {
			for _, entry := range tree.List(item, "metadata", "managedFields") {
				if name := tree.String(entry, "manager"); ownership.IsPendingMark(name) {
					byMark[name] = append(byMark[name], tree.String(item, "metadata", "name"))
				}
			}
		})
	})
	return byMark[mark], err
}

// Autoscaled reports whether a HorizontalPodAutoscaler is seen to target the object.
func (c *Cluster) Autoscaled(ctx context.Context, ref Ref) bool {
	autoscalers, _ := c.scalers.getOrRetry(ref.Namespace, func() ([]any, error) {
		kind := schema.GroupVersionKind{Group: "autoscaling", Version: "v1", Kind: "HorizontalPodAutoscaler"}
		return c.Find(ctx, Query{Ref: Ref{Resource: Resource{kind, "horizontalpodautoscalers", true}, Namespace: ref.Namespace}})
	})
	return slices.ContainsFunc(autoscalers, func(autoscaler any) bool {
		target := tree.Map(autoscaler, "spec", "scaleTargetRef")
		return target["kind"] == ref.Kind.Kind && target["name"] == ref.Name
	})
}
