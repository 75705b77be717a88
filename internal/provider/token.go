package provider

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/plumbline-dev/plumbline/internal/shape"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

const releaseType = "kubernetes:helm.sh/v3:Release"

// parseToken reads kubernetes:<group>/<version>:<Kind>[Patch]. The inputs' kind tells a Patch from a
// custom kind whose name happens to end so.
func parseToken(token string, inputs tree.Object) (kind schema.GroupVersionKind, patch bool, err error) {
	parts := strings.Split(token, ":")
	if len(parts) != 3 {
		return kind, false, fmt.Errorf("%s is not a resource type such as kubernetes:apps/v1:Deployment", token)
	}
	version, err := schema.ParseGroupVersion(strings.TrimPrefix(parts[1], "core/"))
	isBuiltin := func(name string) bool {
		_, known := shape.BuiltinScope(version.WithKind(name).GroupKind())
		return known
	}
	target, endsInPatch := strings.CutSuffix(parts[2], "Patch")
	item, endsInList := strings.CutSuffix(parts[2], "List")
	switch {
	case err != nil || version.Version == "":
		return kind, false, fmt.Errorf("%s: %q is not an apiVersion such as apps/v1", token, parts[1])
	case endsInPatch && (inputs["kind"] == target || isBuiltin(target)):
		return version.WithKind(target), true, nil
	case endsInList && isBuiltin(item):
		return kind, false, fmt.Errorf("%s is a list, not an object; declare each of its items as a resource", token)
	}
	return version.WithKind(parts[2]), false, nil
}
