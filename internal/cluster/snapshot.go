package cluster

import (
	"context"
	"maps"
	"slices"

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

// snapshotLimit bounds the cost of a namespace full of other people's objects.
const snapshotLimit = 500

// Observe is Get for planning. The engine asks about one object at a time, so one metadata-only
// list per kind and namespace shows which recorded objects are still current, and spares their GETs.
func (c *Cluster) Observe(ctx context.Context, ref Ref, recorded tree.Object) (tree.Object, error) {
	metadata := c.snapshot(ctx, ref)[ref.Name]
	unchanged := func(field string) bool {
		return tree.String(metadata, field) != "" && tree.String(metadata, field) == tree.String(recorded, "metadata", field)
	}
	if _, written := c.written.Load(ref); written || !unchanged("uid") || !unchanged("resourceVersion") || recorded["apiVersion"] != ref.Kind.GroupVersion().String() {
		return c.Get(ctx, ref)
	}
	live := maps.Clone(recorded)
	live["metadata"] = metadata
	return live, nil
}

// snapshot maps names to metadata. It is empty where the list fails.
func (c *Cluster) snapshot(ctx context.Context, ref Ref) map[string]tree.Object {
	byName, _ := c.snapshots.get(collectionOf(ref), func() (map[string]tree.Object, error) {
		page, err := c.ListPage(ctx, Query{Ref: ref, Limit: snapshotLimit, MetadataOnly: true})
		byName := map[string]tree.Object{}
		for _, item := range page.Items {
			byName[tree.String(item, "metadata", "name")] = tree.Map(item, "metadata")
		}
		return byName, err
	})
	return byName
}

// Marked returns the names of the objects of ref's kind and namespace that bear a pending mark.
func (c *Cluster) Marked(ctx context.Context, ref Ref, mark string) ([]string, error) {
	byMark, err := c.unrecorded.get(collectionOf(ref), func() (map[string][]string, error) {
		byMark := map[string][]string{}
		for query := (Query{Ref: ref, Limit: snapshotLimit, MetadataOnly: true}); ; {
			page, err := c.ListPage(ctx, query)
			for _, item := range page.Items {
				for _, entry := range tree.List(item, "metadata", "managedFields") {
					if name := tree.String(entry, "manager"); ownership.IsPendingMark(name) {
						byMark[name] = append(byMark[name], tree.String(item, "metadata", "name"))
					}
				}
			}
			if query.Continue = page.Continue; query.Continue == "" {
				return byMark, err
			}
		}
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
