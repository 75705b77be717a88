package resource

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"

	"github.com/plumbline-dev/plumbline/internal/shape"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

var (
	namePath      = tree.Fields("metadata", "name")
	namespacePath = tree.Fields("metadata", "namespace")
	uidPath       = tree.Fields("metadata", "uid")
	versionPath   = tree.Fields("metadata", "resourceVersion")
	managedByPath = tree.Fields("metadata", "labels", "app.kubernetes.io/managed-by")
)

func isAutonamed(object tree.Object) bool { return annotation(object, "autonamed") == "true" }

// hasFixedName reports whether a replacement would get the same name.
func hasFixedName(object tree.Object) bool {
	return !tree.IsZero(namePath.In(object)) && !isAutonamed(object)
}

func (m *Manager) fillName(ctx context.Context, req CheckRequest, object, olds tree.Object) []shape.Problem {
	if tree.IsUnknown(object["metadata"]) || !tree.IsZero(namePath.In(object)) {
		return nil
	}
	name := tree.String(olds, "metadata", "name")
	switch {
	case name != "" && isAutonamed(olds):
	case !tree.IsZero(tree.Get(object, "metadata", "generateName")):
		return nil
	case req.Naming.Disabled:
		return []shape.Problem{{Path: namePath, Text: "is required, because auto-naming is disabled"}}
	default:
		name = cmp.Or(m.unrecordedName(ctx, req.Subject, object), req.Naming.Proposed, req.Naming.Random(req.Name))
	}
	namePath.Set(object, name)
	annotationPath("autonamed").Set(object, "true")
	return nil
}

// Random adds eight hex digits to a name. The seed decides them, if there is one.
func (n Naming) Random(name string) string {
	if len(n.Seed) == 0 {
		n.Seed = []byte(rand.Text())
	}
	sum := sha256.Sum256(n.Seed)
	return name + "-" + hex.EncodeToString(sum[:4])
}

// fillNamespace goes by the old inputs for whatever cannot be found out now, since a guess that
// differs from theirs would plan a replacement.
func (m *Manager) fillNamespace(ctx context.Context, object, olds tree.Object, namespaced, scopeKnown bool) {
	old := tree.String(olds, "metadata", "namespace")
	if !scopeKnown {
		namespaced = len(olds) == 0 || old != ""
	}
	if !namespaced || !tree.IsZero(namespacePath.In(object)) {
		return
	}
	namespace, known := m.cluster.DefaultNamespace(ctx)
	if !known {
		namespace = cmp.Or(old, namespace)
	}
	namespacePath.Set(object, namespace)
}

// fillLabel labels new objects in client-side mode, and keeps the label in either mode, so that a
// switch changes nothing.
func (m *Manager) fillLabel(object, olds tree.Object) {
	// The official provider's first versions added this one, and dropping it would be a false diff.
	if legacy := annotationPath("initialApiVersion"); legacy.In(object) == nil && legacy.In(olds) != nil {
		legacy.Set(object, legacy.In(olds))
	}
	old := managedByPath.In(olds)
	switch {
	case managedByPath.In(object) != nil:
	case old == m.ManagedBy || old == "pulumi":
		managedByPath.Set(object, old)
	case len(olds) == 0 && m.ClientSide:
		managedByPath.Set(object, m.ManagedBy)
	}
}
