package manifest

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/plumbline-dev/plumbline/internal/tree"
)

// CRD and Namespace are the kinds that others cannot exist without.
var (
	CRD       = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	Namespace = schema.GroupKind{Kind: "Namespace"}
)

// Defines returns the kind that a CRD defines, or the zero kind.
func (o Object) Defines() schema.GroupKind {
	if o.Key().Kind != CRD {
		return schema.GroupKind{}
	}
	return schema.GroupKind{Group: tree.String(o.Object, "spec", "group"), Kind: tree.String(o.Object, "spec", "names", "kind")}
}

// Scope says whether a kind is namespaced.
type Scope func(schema.GroupVersionKind) (namespaced, known bool, err error)

// FillNamespaces gives namespace to the namespaced objects that name none. It returns those whose
// scope neither a CRD among them nor scope knows.
func FillNamespaces(objects []Object, namespace string, scope Scope) (unknown []Object, err error) {
	defined := map[schema.GroupKind]bool{}
	for _, o := range objects {
		defined[o.Defines()] = tree.String(o.Object, "spec", "scope") == "Namespaced"
	}
	for _, o := range objects {
		if o.Key().Namespace != "" {
			continue
		}
		namespaced, known := defined[o.Key().Kind]
		if !known {
			if namespaced, known, err = scope(o.Kind()); err != nil {
				return nil, fmt.Errorf("%s: cannot tell whether %s has a namespace: %w", o.Where(nil), o.Key(), err)
			}
		}
		if namespaced {
			tree.Fields("metadata", "namespace").Set(o.Object, namespace)
		} else if !known {
			unknown = append(unknown, o)
		}
	}
	return unknown, nil
}

// Positions refuses an object that is there twice.
func Positions(objects []Object) (map[Key]int, error) {
	positions := map[Key]int{}
	for i, o := range objects {
		if first, repeated := positions[o.Key()]; repeated {
			return nil, fmt.Errorf("%s: %s is also at %s; remove one", o.Where(nil), o.Key(), objects[first].Where(nil))
		}
		positions[o.Key()] = i
	}
	return positions, nil
}

const dependsOn = "config.kubernetes.io/depends-on"

// Dependencies returns, for each object, the positions of those that must exist before it.
// It refuses a cycle, and an object that is there twice.
func Dependencies(objects []Object) ([][]int, error) {
	positions, err := Positions(objects)
	if err != nil {
		return nil, err
	}
	crds := map[schema.GroupKind]int{}
	for i, o := range objects {
		crds[o.Defines()] = i
		if o.Key().Kind == Namespace { // templates often give one a namespace, which the server ignores
			positions[Key{Kind: Namespace, Name: o.Key().Name}] = i
		}
	}
	needs := make([][]int, len(objects))
	for i, o := range objects {
		if namespace, inSet := positions[Key{Kind: Namespace, Name: o.Key().Namespace}]; inSet && namespace != i {
			needs[i] = append(needs[i], namespace)
		}
		if crd, inSet := crds[o.Key().Kind]; inSet {
			needs[i] = append(needs[i], crd)
		}
		for reference := range strings.SplitSeq(o.Annotation(dependsOn), ",") {
			if reference = strings.TrimSpace(reference); reference == "" {
				continue
			}
			needed, inSet := positions[parseReference(reference)]
			if !inSet {
				return nil, fmt.Errorf("%s: %s depends on %s, which is not among these objects. Write <group>/<Kind>/<name> or "+
					"<group>/namespaces/<namespace>/<Kind>/<name>; for anything outside them, use the option dependsOn",
					o.Where(tree.Fields("metadata", "annotations", dependsOn)), o.Key(), reference)
			}
			needs[i] = append(needs[i], needed)
		}
	}
	return needs, refuseCycles(objects, needs)
}

func parseReference(text string) Key {
	switch parts := strings.Split(text, "/"); {
	case len(parts) == 3:
		return Key{schema.GroupKind{Group: parts[0], Kind: parts[1]}, "", parts[2]}
	case len(parts) == 5 && parts[1] == "namespaces":
		return Key{schema.GroupKind{Group: parts[0], Kind: parts[3]}, parts[2], parts[4]}
	}
	return Key{}
}

func refuseCycles(objects []Object, needs [][]int) error {
	cleared := make([]bool, len(objects))
	var visit func(i int, trail []int) error
	visit = func(i int, trail []int) error {
		if start := slices.Index(trail, i); start >= 0 {
			var names []string
			for _, j := range append(trail[start:], i) {
				names = append(names, objects[j].Key().String())
			}
			return fmt.Errorf("%s: these depend on each other in a circle: %s", objects[i].Where(nil), strings.Join(names, " -> "))
		}
		for _, next := range needs[i] {
			if !cleared[next] {
				if err := visit(next, append(slices.Clip(trail), i)); err != nil {
					return err
				}
			}
		}
		cleared[i] = true
		return nil
	}
	for i := range objects {
		if err := visit(i, nil); err != nil {
			return err
		}
	}
	return nil
}
