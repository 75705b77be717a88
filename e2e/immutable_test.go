package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Each row would delete a user's object, so each is tried on the real server.
func TestTheServerRefusesEveryImmutableField(t *testing.T) {
	s := newStack(t)
	tried := map[string]bool{}
	for _, entry := range tree.List(s.parse(s.read(s.testdata("immutable.yaml"))), "trials") {
		object := tree.Map(entry, "object")
		kind := schema.FromAPIVersionAndKind(tree.String(object, "apiVersion"), tree.String(object, "kind")).GroupKind()
		tree.Fields("metadata", "generateName").Set(object, s.namespace+"-")
		name := strings.TrimSpace(s.pipe(s.json(object), "create -o name -f -"))
		for path, patch := range tree.Map(entry, "patches") {
			_, err := s.tryKubectl("", "patch --type=merge --dry-run=server "+name+" -p", s.json(patch))
			require.Error(t, err, "%s %s", kind, path)
			require.Regexp(t, `(?i)immutable|forbidden|may not|cannot change`, err.Error(), "%s %s", kind, path)
			tried[kind.String()+" "+path] = true
		}
	}
	for kind, rows := range plan.Immutables {
		for _, row := range rows {
			require.True(t, tried[kind+" "+row.Path], "testdata/immutable.yaml has no trial for %s %s", kind, row.Path)
		}
	}
}

func TestFieldsThatCanChangeDoNotReplace(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s.declare(statefulSet, object("v1", "Pod", "pod", "spec: {containers: [{name: web, image: 'web:1', args: [a]}]}"))
		s.up()
		s.edit("web:1", "web:2", "replicas: 0", "replicas: 0\n  revisionHistoryLimit: 3")
		s.plans(ops{"db": "update", "pod": "update"})
		s.up()
		s.has("pod/pod", "spec.containers[0].image", "web:2")
		s.edit("args: [a]", "args: [b]")
		s.plans(ops{"pod": "replace"})
	})
}
