package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/plumbline-dev/plumbline/internal/shape"
)

// Resource is a kind as the cluster serves it.
type Resource struct {
	Kind       schema.GroupVersionKind
	Plural     string
	Namespaced bool
}

// UnknownKindError says that the cluster does not serve a kind in the version asked for.
type UnknownKindError struct {
	Kind schema.GroupVersionKind
	// Served is the same kind in a version that the cluster does serve, if any.
	Served *Resource
	hint   string
}

func (e *UnknownKindError) Error() string {
	remedy := "; check apiVersion and kind, or install its CRD first"
	switch {
	case e.Served != nil:
		remedy = "; use apiVersion " + e.Served.Kind.GroupVersion().String()
	case e.hint != "":
		remedy = e.hint
	case shape.IsBuiltinGroup(e.Kind.Group):
		remedy = "; check apiVersion and kind against `kubectl api-resources`"
	}
	return fmt.Sprintf("the cluster has no kind %s in %s%s", e.Kind.Kind, e.Kind.GroupVersion(), remedy)
}

// AsUnknownKind returns the UnknownKindError in err, or nil.
func AsUnknownKind(err error) *UnknownKindError {
	unknown, _ := errors.AsType[*UnknownKindError](err)
	return unknown
}

// successorGroups are where the kinds of a removed group went.
var successorGroups = map[string][]string{
	"extensions":      {"apps", "networking.k8s.io", "policy"},
	"apiregistration": {"apiregistration.k8s.io"},
}

// Resolve finds a kind. A miss is never answered from memory, since a CRD may have just arrived.
func (c *Cluster) Resolve(ctx context.Context, kind schema.GroupVersionKind) (Resource, error) {
	var siblings []Resource
	for range 2 {
		var err error
		if siblings, err = c.resources(ctx, kind.GroupVersion()); err != nil {
			return Resource{}, err
		}
		if i := slices.IndexFunc(siblings, func(r Resource) bool { return r.Kind == kind }); i >= 0 {
			return siblings[i], nil
		}
		c.discovery.forget(kind.GroupVersion())
	}

	var names []string
	for _, sibling := range siblings {
		names = append(names, sibling.Kind.Kind)
	}
	unknown := &UnknownKindError{Kind: kind, hint: shape.Suggest(kind.Kind, names)}
	for _, group := range append([]string{kind.Group}, successorGroups[kind.Group]...) {
		served, err := c.inAnyVersion(ctx, schema.GroupKind{Group: group, Kind: kind.Kind})
		if err != nil {
			return Resource{}, err
		}
		if served != nil && served.Kind == kind {
			return *served, nil
		}
		if unknown.Served = served; served != nil {
			break
		}
	}
	return Resource{}, unknown
}

// foresee is Resolve without a round trip for Kubernetes' own kinds, whose plurals are regular.
// The cluster may not serve what it returns.
func (c *Cluster) foresee(ctx context.Context, kind schema.GroupVersionKind) (Resource, error) {
	if namespaced, builtin := shape.BuiltinScope(kind.GroupKind()); builtin {
		plural, _ := meta.UnsafeGuessKindToResource(kind)
		return Resource{kind, plural.Resource, namespaced}, nil
	}
	return c.Resolve(ctx, kind)
}

// ResolveAnyVersion is Resolve for an object that exists, and so can be reached through any version.
func (c *Cluster) ResolveAnyVersion(ctx context.Context, kind schema.GroupVersionKind) (Resource, error) {
	resource, err := c.Resolve(ctx, kind)
	if unknown := AsUnknownKind(err); unknown != nil && unknown.Served != nil {
		return *unknown.Served, nil
	}
	return resource, err
}

func (c *Cluster) inAnyVersion(ctx context.Context, kind schema.GroupKind) (*Resource, error) {
	group := metav1.APIGroup{Versions: []metav1.GroupVersionForDiscovery{{Version: "v1"}}}
	if kind.Group != "" {
		if err := c.getJSON(ctx, "/apis/"+kind.Group, &group); apierrors.IsNotFound(err) {
			return nil, nil
		} else if err != nil {
			return nil, fmt.Errorf("discovering %s: %w", kind.Group, err)
		}
	}
	for _, version := range group.Versions {
		resources, err := c.resources(ctx, schema.GroupVersion{Group: kind.Group, Version: version.Version})
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(resources, func(r Resource) bool { return r.Kind.Kind == kind.Kind }); i >= 0 {
			return &resources[i], nil
		}
	}
	return nil, nil
}

var coreVersion = schema.GroupVersion{Version: "v1"}

func (c *Cluster) resources(ctx context.Context, version schema.GroupVersion) ([]Resource, error) {
	conn, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	if conn.err != nil {
		return nil, conn.err
	}
	return c.discovery.getOrRetry(version, func() ([]Resource, error) {
		var list metav1.APIResourceList
		if version != coreVersion || json.Unmarshal(conn.core, &list) != nil || len(list.APIResources) == 0 {
			if err := c.getJSON(ctx, "/"+apiPath(version), &list); err != nil && !apierrors.IsNotFound(err) {
				return nil, fmt.Errorf("discovering %s: %w", version, err)
			}
		}
		var resources []Resource
		for _, entry := range list.APIResources {
			if !strings.Contains(entry.Name, "/") {
				resources = append(resources, Resource{version.WithKind(entry.Kind), entry.Name, entry.Namespaced})
			}
		}
		return resources, nil
	})
}

func apiPath(version schema.GroupVersion) string {
	if version.Group == "" {
		return "api/" + version.Version
	}
	return "apis/" + version.String()
}
