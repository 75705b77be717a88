package cluster

import (
	"context"
	"maps"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/resourceversion"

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
	itemsPerGet = 100
	// fewestMisses are always read one by one.
	fewestMisses = 2
	// untoldRemainder is assumed where the server does not say how long the rest of a list is.
	untoldRemainder = 10 * pageSize
)

// listedWhole are the groups for which metadata would save nothing: controllers keep changing their
// objects' status, and with it the version, and managedFields is half of such an object anyway.
var listedWhole = map[string]bool{"apps": true, "batch": true}

// snapshot is what planning knows of a collection. It starts as one page, of metadata as a rule, which
// shows where a recorded object is still current. The others get a GET, until those have cost as
// much as the list that would have answered them.
type snapshot struct {
	cluster *Cluster

	mu       sync.Mutex
	query    Query // for the next page
	started  bool
	metadata map[string]*metav1.ObjectMeta
	objects  map[string]tree.Object // each is handed out once
	// size counts the whole collection, and remaining the part that is not listed yet.
	size, remaining int
	// stale and unlisted count the GETs for objects that have changed, and for those not listed.
	stale, unlisted int
}

// Observe is Get for planning, where the engine asks about one object at a time. recorded may be nil.
func (c *Cluster) Observe(ctx context.Context, ref Ref, recorded tree.Object) (tree.Object, error) {
	if _, written := c.written.Load(ref); !written {
		if live := c.snapshot(ref).find(ctx, ref.Name, recorded); live != nil {
			return live, nil
		}
	}
	return c.Get(ctx, ref)
}

// Anticipate starts the list that Observe will need, and returns a function that waits for it.
func (c *Cluster) Anticipate(ctx context.Context, kind schema.GroupVersionKind, namespace string) (wait func()) {
	var listing sync.WaitGroup
	listing.Go(func() {
		resource, err := c.foresee(ctx, kind)
		if err != nil || c.deleted.Load() {
			return
		}
		s := c.snapshot(Ref{Resource: resource, Namespace: namespace})
		s.mu.Lock()
		defer s.mu.Unlock()
		if !s.started {
			s.listPage(ctx)
		}
	})
	return listing.Wait
}

func (c *Cluster) snapshot(ref Ref) *snapshot {
	s, _ := c.snapshots.get(collectionOf(ref), func() (*snapshot, error) {
		return &snapshot{
			cluster: c, query: Query{Ref: Ref(collectionOf(ref)), Limit: pageSize, MetadataOnly: !listedWhole[ref.Kind.Group]},
			metadata: map[string]*metav1.ObjectMeta{}, objects: map[string]tree.Object{},
		}, nil
	})
	return s
}

func worthListing(gets, items int) bool { return gets > max(fewestMisses, items/itemsPerGet) }

// find returns nil if the object needs a GET.
func (s *snapshot) find(ctx context.Context, name string, recorded tree.Object) tree.Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.started {
		// A run that replaces one object after another would drop each list as soon as it had it.
		if s.unlisted++; s.cluster.deleted.Load() && !worthListing(s.unlisted, 0) {
			return nil
		}
		s.unlisted = 0
		s.listPage(ctx)
	}
	if s.query.Continue != "" && s.metadata[name] == nil && s.objects[name] == nil {
		if s.unlisted++; worthListing(s.unlisted, s.remaining) {
			s.listRest(ctx)
		}
	}
	if metadata := s.metadata[name]; metadata != nil {
		if live := s.unchanged(recorded, metadata); live != nil {
			return live
		}
		if s.stale++; s.query.MetadataOnly && (worthListing(s.stale, s.size) || s.stale == 1 && s.isMostlyGenerated()) {
			s.query.MetadataOnly, s.query.Continue = false, ""
			s.listRest(ctx)
		}
	}
	live := s.objects[name]
	delete(s.objects, name)
	if order, err := resourceversion.CompareResourceVersion(versionOf(live), versionOf(recorded)); err == nil && order < 0 {
		return nil // a refresh has read it since
	}
	return live
}

func versionOf(object tree.Object) string { return tree.String(object, "metadata", "resourceVersion") }

// isMostlyGenerated foresees many GETs: an object with a generated name changes once more after it
// is recorded, when its pending mark is cleared.
func (s *snapshot) isMostlyGenerated() bool {
	generated := 0
	for _, metadata := range s.metadata {
		if metadata.Annotations["pulumi.com/autonamed"] == "true" {
			generated++
		}
	}
	return s.size <= pageSize && generated > fewestMisses && 2*generated >= s.size
}

// unchanged returns the recorded object as the server has it, if the server has that very version.
func (s *snapshot) unchanged(recorded tree.Object, metadata *metav1.ObjectMeta) tree.Object {
	same := func(field, value string) bool {
		return value != "" && value == tree.String(recorded, "metadata", field)
	}
	if !same("uid", string(metadata.UID)) || !same("resourceVersion", metadata.ResourceVersion) ||
		recorded["apiVersion"] != s.query.Kind.GroupVersion().String() {
		return nil
	}
	untyped, err := runtime.DefaultUnstructuredConverter.ToUnstructured(metadata)
	if err != nil {
		return nil
	}
	live := maps.Clone(recorded)
	live["metadata"] = untyped
	return live
}

func (s *snapshot) listRest(ctx context.Context) {
	for s.listPage(ctx); s.query.Continue != ""; {
		s.listPage(ctx)
	}
}

// listPage takes a failure for the end of the list, since what a snapshot lacks gets a GET.
func (s *snapshot) listPage(ctx context.Context) {
	var listed int
	if s.query.MetadataOnly {
		page, _ := s.cluster.listMetadata(ctx, s.query)
		for i, item := range page.Items {
			s.metadata[item.Name] = &page.Items[i].ObjectMeta
		}
		listed, s.query.Continue, s.remaining = len(page.Items), page.Continue, page.Remaining
	} else {
		page, _ := s.cluster.ListPage(ctx, s.query)
		for _, item := range page.Items {
			if object := tree.Map(item); object != nil {
				object["apiVersion"], object["kind"] = s.query.Kind.ToAPIVersionAndKind()
				s.objects[tree.String(object, "metadata", "name")] = object
			}
		}
		listed, s.query.Continue, s.remaining = len(page.Items), page.Continue, page.Remaining
	}
	if s.query.Continue != "" && s.remaining == 0 {
		s.remaining = untoldRemainder
	}
	if !s.started {
		s.started, s.size = true, listed+s.remaining
	}
}

// Marked returns the names of the objects of ref's kind and namespace that bear a pending mark.
func (c *Cluster) Marked(ctx context.Context, ref Ref, mark string) ([]string, error) {
	byMark, err := c.unrecorded.get(collectionOf(ref), func() (map[string][]string, error) {
		byMark := map[string][]string{}
		for query := (Query{Ref: ref, Limit: pageSize}); ; {
			page, err := c.listMetadata(ctx, query)
			for _, item := range page.Items {
				for _, entry := range item.ManagedFields {
					if ownership.IsPendingMark(entry.Manager) {
						byMark[entry.Manager] = append(byMark[entry.Manager], item.Name)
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
