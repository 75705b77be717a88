package plan

import (
	"slices"
	"strings"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/plumbline-dev/plumbline/internal/ownership"
	"github.com/plumbline-dev/plumbline/internal/shape"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Authors returns the managers that write what people wrote, as opposed to the cluster's own.
func Authors(ledger ownership.Ledger) ownership.Ledger {
	candidates := ledger.Where(func(m ownership.Manager) bool {
		system := strings.HasPrefix(m.Name, "kube-") || slices.Contains([]string{"kubelet", "k3s", "cloud-controller-manager"}, m.Name)
		return m.ByHand() || m.Subresource == "" && !system && !m.IsMark()
	})
	// Of the tools that we do not know, one may have made the object. The others are its controllers.
	return candidates.Where(func(m ownership.Manager) bool {
		isLargest := !slices.ContainsFunc(candidates, func(other ownership.Manager) bool { return other.Size() > m.Size() })
		return m.ByHand() || m.ByPulumi() || m.Name == "helm" || isLargest
	})
}

// Imported returns the inputs that a person would have written for a live object.
func Imported(t *shape.Type, live tree.Object) tree.Object {
	ledger := ownership.Read(live)
	s := sifter{authors: Authors(ledger), everything: len(ledger) == 0}
	if len(s.authors) == 0 {
		s.authors = ledger.Where(func(m ownership.Manager) bool { return m.Subresource == "" }) // the cluster made it
	}
	var applied tree.Object
	_ = kjson.Unmarshal([]byte(tree.String(live, "metadata", "annotations", LastApplied)), &applied) // it is only a hint
	return s.object(t, live, applied)
}

// WrittenBy returns the live object's identity, and those of its fields that the authors wrote.
func WrittenBy(t *shape.Type, live tree.Object, authors ownership.Ledger) tree.Object {
	return sifter{authors: authors}.object(t, live, nil)
}

// sifter parts written fields from defaults. managedFields alone cannot: a manager that writes by
// Update also holds the defaults that the server gave its request, and an atomic value is held whole.
type sifter struct {
	authors ownership.Ledger
	// everything is for an object without managedFields.
	everything bool
}

func (s sifter) object(t *shape.Type, live, applied tree.Object) tree.Object {
	live = tree.CloneObject(live)
	RemoveServerFields(live)
	delete(live, "status")
	for _, path := range controllersMetadata {
		path.Delete(live)
	}
	out := tree.Object{}
	for _, path := range identity {
		path.Set(out, path.In(live))
	}
	return tree.Map(merge(t, out, s.sift(field{typ: t, live: live, sent: applied}, s.everything)))
}

var controllersMetadata = []tree.Path{
	dotted("metadata.generateName"), dotted("metadata.ownerReferences"),
	tree.Fields("metadata", "annotations", "deployment.kubernetes.io/revision"),
	tree.Fields("metadata", "annotations", "deprecated.daemonset.template.generation"),
	tree.Fields("metadata", "labels", "kubernetes.io/metadata.name"),
	tree.Fields("spec", "template", "metadata", "annotations", restartedAt),
}

// sift returns what was written of f.live, or nil. f.sent is what kubectl last applied there.
// held says that f lies within a value that an author holds whole.
func (s sifter) sift(f field, held bool) any {
	if !held && len(s.authors.Within(f.path)) == 0 && len(f.path) > 0 {
		return nil
	}
	switch live := f.live.(type) {
	case tree.Object:
		return s.siftObject(f, live, held || f.typ.Atomic)
	case []any:
		var kept []any
		steps, keyed := f.typ.Steps(live)
		for _, step := range steps {
			if item := s.sift(f.child(step), held || !keyed); item != nil || !keyed {
				kept = append(kept, item)
			}
		}
		if kept == nil && len(live) > 0 {
			return nil
		}
		return append([]any{}, kept...)
	}
	return f.live
}

func (s sifter) siftObject(f field, live tree.Object, held bool) any {
	out := tree.Object{}
	for name := range live {
		child := f.named(name)
		applied := child.sent != nil || !held && slices.ContainsFunc(s.authors.Within(child.path), func(m ownership.Manager) bool { return m.Applies })
		unwritten := isDefault(f, child) || child.typ.IsVoid(child.live) && child.typ.Name != "LabelSelector"
		if unwritten && !applied && !slices.Contains(f.typ.Required, name) {
			continue
		}
		if value := s.sift(child, held || child.isIdentity()); value != nil {
			out[name] = value
		}
	}
	isItem := len(f.path) > 0 && f.path[len(f.path)-1].IsItem
	if len(out) == 0 && len(live) > 0 && !isItem && (f.typ.DropsEmpty || !f.typ.IsStruct()) {
		return nil
	}
	return out
}

// isDefault reports whether the server would fill in child's live value by itself.
func isDefault(parent, child field) bool {
	if child.derive != nil {
		return tree.Equal(child.live, child.derive(tree.Map(parent.live)))
	}
	return child.typ.IsDefault(child.live)
}

var serverSetMetadata = []string{
	"creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "generation", "managedFields",
	"resourceVersion", "selfLink", "uid",
}

// RemoveServerFields removes the metadata that no program declares.
func RemoveServerFields(object tree.Object) {
	for _, name := range serverSetMetadata {
		delete(tree.Map(object, "metadata"), name)
	}
	delete(tree.Map(object, "metadata", "annotations"), LastApplied)
}
