package cluster

import (
	"context"
	"maps"
	"net/http"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/plumbline-dev/plumbline/internal/tree"
)

// collection is a Ref without a name.
type collection Ref

// snapshotLimit bounds the cost of a namespace full of other people's objects.
const snapshotLimit = "500"

// Observe is Get for planning. The engine asks about one object at a time, so one metadata-only
// list per kind and namespace shows which recorded objects are still current, and spares their GETs.
func (c *Cluster) Observe(ctx context.Context, ref Ref, recorded tree.Object) (tree.Object, error) {
	metadata := c.snapshot(ctx, ref)[ref.Name]
	unchanged := func(field string) bool {
		return tree.String(metadata, field) != "" && tree.String(metadata, field) == tree.String(recorded, "metadata", field)
	}
	if !unchanged("uid") || !unchanged("resourceVersion") || recorded["apiVersion"] != ref.Kind.GroupVersion().String() {
		return c.Get(ctx, ref)
	}
	live := maps.Clone(recorded)
	live["metadata"] = metadata
	return live, nil
}

// snapshot maps names to metadata. It is empty where the list fails.
func (c *Cluster) snapshot(ctx context.Context, ref Ref) map[string]tree.Object {
	ref.Name = ""
	byName, _ := c.snapshots.get(collection(ref), func() (map[string]tree.Object, error) {
		list, err := c.send(ctx, http.MethodGet, ref, nil, func(request *rest.Request) {
			request.Param("limit", snapshotLimit).
				SetHeader("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json")
		})
		byName := map[string]tree.Object{}
		for _, item := range tree.List(list, "items") {
			byName[tree.String(item, "metadata", "name")] = tree.Map(item, "metadata")
		}
		return byName, err
	})
	return byName
}

// Autoscaled reports whether a HorizontalPodAutoscaler is seen to target the object.
func (c *Cluster) Autoscaled(ctx context.Context, ref Ref) bool {
	autoscalers, _ := c.scalers.getOrRetry(ref.Namespace, func() ([]any, error) {
		kind := schema.GroupVersionKind{Group: "autoscaling", Version: "v1", Kind: "HorizontalPodAutoscaler"}
		return c.List(ctx, Ref{Resource: Resource{kind, "horizontalpodautoscalers", true}, Namespace: ref.Namespace})
	})
	return slices.ContainsFunc(autoscalers, func(autoscaler any) bool {
		target := tree.Map(autoscaler, "spec", "scaleTargetRef")
		return target["kind"] == ref.Kind.Kind && target["name"] == ref.Name
	})
}
