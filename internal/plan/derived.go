package plan

import (
	"strings"

	"github.com/plumbline-dev/plumbline/internal/tree"
)

// derivedDefaults give the defaults that depend on a field's siblings, by "Type.field".
var derivedDefaults = map[string]func(tree.Object) any{
	"Container.imagePullPolicy": func(container tree.Object) any {
		image, _, pinned := strings.Cut(tree.String(container, "image"), "@")
		if _, tag, tagged := strings.Cut(image[strings.LastIndex(image, "/")+1:], ":"); tag == "latest" || !tagged && !pinned {
			return "Always"
		}
		return "IfNotPresent"
	},
	"PodSpec.serviceAccount": func(spec tree.Object) any { return spec["serviceAccountName"] },
	"ServicePort.targetPort": func(port tree.Object) any { return port["port"] },
	"NetworkPolicySpec.policyTypes": func(spec tree.Object) any {
		if !tree.IsZero(spec["egress"]) {
			return []any{"Ingress", "Egress"}
		}
		return []any{"Ingress"}
	},
	"CustomResourceDefinitionNames.listKind": func(names tree.Object) any { return tree.String(names, "kind") + "List" },
	"CustomResourceDefinitionNames.singular": func(names tree.Object) any { return strings.ToLower(tree.String(names, "kind")) },
	// These are in a StatefulSet's claim templates.
	"PersistentVolumeClaim.status":     func(claim tree.Object) any { return claim["status"] },
	"PersistentVolumeClaim.kind":       func(tree.Object) any { return "PersistentVolumeClaim" },
	"PersistentVolumeClaim.apiVersion": func(tree.Object) any { return "v1" },
}

// outdatedDefault reports whether f is a default that the server derived from what was sent, and
// would now derive otherwise. It keeps one that it has, so an update would differ from a fresh create.
func (w *walker) outdatedDefault(parent, f field) bool {
	return f.derive != nil && parent.sent != nil && !tree.HasUnknown(parent.declared) &&
		tree.Equal(f.live, f.derive(tree.Map(parent.sent))) && !tree.Equal(f.live, f.derive(tree.Map(parent.declared))) &&
		len(w.Ledger.Within(f.path).Others()) == 0 && !w.locks.freeze(f) && !f.ignore.CoverAll()
}
