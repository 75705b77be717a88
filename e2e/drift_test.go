package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/plumbline-dev/plumbline/e2e/testbed"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

func TestFourHandEditsReadAsADozenLines(t *testing.T) {
	s := newStack(t)
	manifests := []string{configMap("shared", "a: b"), object("v1", "Secret", "token", "stringData: {key: some-value}")}
	for i := range 11 {
		manifests = append(manifests, deployment(fmt.Sprint("web", i), "image: 'web:1'"),
			service(fmt.Sprint("front", i), "ports: [{port: 80}]"), configMap(fmt.Sprint("settings", i), "foo: bar"))
	}
	s.declare(manifests...)
	s.up()
	s.kubectl("set image deploy/web3 web=web:2")
	s.kubectl("scale deploy/web7 --replicas=2")
	s.kubectl("delete svc/front5")
	s.kubectl(`patch cm/settings1 -p {"data":{"foo":null}}`)

	_, diagnostics, _ := strings.Cut(s.as(testbed.Reader).pulumi("preview"), "Diagnostics:\n")
	diagnostics, _, _ = strings.Cut(diagnostics, "Resources:")
	s.says(diagnostics, `"web:2" -> "web:1" (kubectl-set`, "spec.replicas: 2 -> 1 (kubectl", "deleted", `data.foo: removed -> "bar"`)
	lines := strings.FieldsFunc(diagnostics, func(r rune) bool { return r == '\n' })
	require.LessOrEqual(t, len(lines), 14, diagnostics)
}

func TestUnderWarnOnlyRecordedDriftIsRepaired(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s.set("driftPolicy", "warn")
		s.declare(deployment("web", "image: 'web:1'"), configMap("gone", "a: b"),
			`{apiVersion: v1, kind: ConfigMap, metadata: {name: guarded, annotations: {pulumi.com/driftPolicy: repair}}, data: {a: b}}`)
		s.up()
		s.kubectl("set image deploy/web web=web:2")
		s.kubectl("delete cm/gone cm/guarded")
		s.says(s.plans(ops{"guarded": "update"}), `"web:2", declared "web:1"`, "deleted; not repaired under driftPolicy: warn")

		s.edit("replicas: 1", "replicas: 2")
		s.up()
		s.has("deploy/web", "spec.replicas + spec.template.spec.containers[0].image", "2 web:2")
		s.says(s.plans(ops{}), `"web:2", declared "web:1"`)
		s.pulumi(up + " --refresh")
		s.has("deploy/web", image, "web:1")
		s.has("cm/gone", "data.a", "b")
		s.settled()
	})
}

func TestAControllerThatUndoesARepairKeepsTheField(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s.declare(`{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, annotations: {owner: us, filled: ""}}, data: {a: b}}`)
		s.up()
		const edit = "annotate cm/settings --overwrite --field-manager=operator owner=them filled=in"
		s.kubectl(edit)
		s.says(s.plans(ops{"settings": "update"}), `owner: "them" -> "us" (operator`, `filled: "in", declared "" (operator`)
		s.up()
		s.has("cm/settings", "metadata.annotations", `{"filled":"in","owner":"us"}`)
		s.kubectl(edit)
		s.says(s.plans(ops{}), `owner: "them", declared "us"`, "shared")
	})
}

func TestAnotherAppliersFieldIsShared(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s.declare(deployment("web", "image: 'web:1'"))
		s.up()
		s.pipe(object("apps/v1", "Deployment", "web", "spec: {template: {spec: {containers: [{name: web, image: 'web:2'}, {name: proxy, image: p}]}}}"),
			"apply --server-side --force-conflicts --field-manager=deployer -f -")
		s.says(s.plans(ops{}), `"web:2", declared "web:1" (deployer`)
		s.edit("replicas: 1", "replicas: 2")
		s.up()
		s.has("deploy/web", "spec.template.spec.containers[*].image", "web:2 p")

		s.edit("web:1", "web:3")
		s.fails(up, `conflicts with the field manager "deployer"`)
		s.edit("  name: web\n", "  name: web\n  annotations: {pulumi.com/patchForce: 'true'}\n")
		s.up()
		s.has("deploy/web", "spec.template.spec.containers[*].image", "web:3 p")
	})
}

func TestIgnoredPathsAreNeitherDriftNorWritten(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s.set("enableSecretMutable", true)
		s.declare(
			withOptions(deployment("web", "image: 'web:1', args: [a, b]"),
				`ignoreChanges: [spec.replicas, 'spec.template.spec.containers[*].image', 'spec.template.spec.containers[0].args[1]', 'metadata.annotations["a.b/c"]']`),
			object("v1", "Secret", "token", "stringData: {rotated: a, fixed: b}, pulumi: {options: {ignoreChanges: [stringData.rotated]}}"))
		s.edit("  name: web\n", "  name: web\n  annotations: {a.b/c: ours}\n")
		s.up()
		s.patch("deploy/web", `[{op: replace, path: /spec/replicas, value: 3}, {op: replace, path: /metadata/annotations/a.b~1c, value: theirs},
			{op: replace, path: /spec/template/spec/containers/0/image, value: "web:2"}, {op: replace, path: /spec/template/spec/containers/0/args/1, value: x}]`)
		s.kubectl(`patch secret/token -p {"stringData":{"rotated":"z"}}`)
		s.edit("web:1", "web:9", "rotated: a", "rotated: c")
		s.settled()

		s.edit("args: [a,", "args: [c,", "fixed: b", "fixed: d")
		s.up()
		s.has("deploy/web", "spec.replicas + spec.template.spec.containers[0].image + spec.template.spec.containers[0].args", `3 web:2 ["c","x"]`)
		s.has("deploy/web", `metadata.annotations.a\.b/c`, "theirs")
		s.has("secret/token", "data", `{"fixed":"ZA==","rotated":"eg=="}`)
		s.settled()
	})
}

func TestAnObjectMadeAgainByHandIsTakenOver(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s.declare(configMap("settings", "foo: bar"))
		s.up()
		s.pipe(configMap("settings", "foo: edited"), "replace --force -f -")
		s.says(s.plans(ops{"settings": "update"}), "made again by somebody else")
		s.up()
		s.has("cm/settings", "data.foo", "bar")
		s.settled()
		s.pulumi(destroy)
		require.Nil(t, s.get("cm/settings"))
	})
}

func TestStrictRemovesOnlyWhatWasAddedByHand(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s.set("driftPolicy", "strict")
		s.declare(deployment("web", "image: 'web:1'"), configMap("settings", "foo: bar"), service("front", "ports: [{name: a, port: 80}]"))
		s.mutate("deployments", "CREATE", func(tree.Object) []tree.Object {
			return []tree.Object{{"op": "add", "path": "/spec/template/spec/containers/-", "value": tree.Object{"name": "injected", "image": "mesh"}}}
		}, deployment("web", "image: a"), "injected")
		s.up()
		s.kubectl("rollout restart deploy/web")
		s.kubectl("annotate deploy/web --field-manager=operator theirs=a")
		s.settled()
		const whole = "metadata.labels + metadata.annotations.theirs + spec + data"
		state := func() string {
			return s.field("deploy/web", whole) + s.field("cm/settings", whole) + s.field("svc/front", whole)
		}
		before := state()

		s.kubectl("set env deploy/web --containers=web DEBUG=1")
		s.kubectl("label deploy/web cm/settings debug=on")
		s.patch("deploy/web", `[{op: add, path: /spec/template/spec/containers/-, value: {name: extra, image: shell}},
			{op: add, path: /spec/template/spec/nodeSelector, value: {disk: ssd}}, {op: add, path: /spec/template/spec/containers/0/args, value: [a]}]`)
		s.patch("svc/front", "[{op: add, path: /spec/ports/-, value: {name: b, port: 81}}]")
		s.pipe("---\n"+configMap("settings", "foo: bar, added: a"), "apply -f -")
		s.says(s.as(testbed.Reader).plans(ops{"web": "update", "settings": "update", "front": "update"}),
			"env[name=DEBUG]: added by hand (kubectl-set, ", "containers[name=extra]: added by hand", "data.added: added by hand", "it will be removed")
		s.says(s.plumbline(2, "drift"), "3 drifted")
		s.up()
		require.Equal(t, before, state())
		s.settled()
	})
}
