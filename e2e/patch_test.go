package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/plumbline-dev/plumbline/e2e/testbed"
)

func patchOf(apiVersion, kind, name, rest string) string {
	module := map[bool]string{true: "core/"}[apiVersion == "v1"] + apiVersion
	return object(apiVersion, kind, name, rest+`, pulumi: {name: patch, type: "kubernetes:`+module+":"+kind+`Patch"}`)
}

func TestAPatchTouchesOnlyItsOwnFields(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s.create(deployment("web", "image: 'web:1'}, {name: proxy, image: 'proxy:1'") + "\n      volumes: [{name: a, emptyDir: {}}, {name: b, emptyDir: {}}]")
		const pod = "spec.template.spec.containers[*].image + spec.template.spec.volumes[*].name + spec.template.spec.containers[*].volumeMounts[*].name"
		s.declare(patchOf("apps/v1", "Deployment", "web", `spec: {template: {spec: {
			containers: [{name: proxy, image: 'proxy:2', volumeMounts: [{name: c, mountPath: /c}]}], volumes: [{name: c, emptyDir: {}}]}}}`))
		s.as(testbed.Reader).plans(ops{"patch": "create"})
		s.pulumi("up --yes")
		s.has("deploy/web", pod+" + metadata.labels", "web:1 proxy:2 a b c c")
		s.clean()

		s.kubectl("set image deploy/web web=web:9 proxy=proxy:9")
		s.kubectl("label deploy/web theirs=a")
		require.NotContains(t, s.plans(ops{"patch": "update"}), "theirs")
		s.edit("proxy:2", "proxy:3")
		s.up()
		s.has("deploy/web", pod, "web:9 proxy:3 a b c c")
		s.settled()

		s.says(s.pulumi(destroy), "containers[name=proxy].image keeps its value")
		s.has("deploy/web", pod, "web:9 proxy:3 a b")
		require.NotContains(t, s.field("deploy/web", "metadata.managedFields[*].manager"), "pulumi")
	})
}

func TestAPatchAndItsTargetShareAStack(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s.declare(`{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, labels: {both: a}}, data: {foo: bar}}`,
			patchOf("v1", "ConfigMap", `"${settings.metadata.name}", labels: {both: a, patched: b}`, "data: {extra: c}"))
		require.NotContains(t, s.plans(ops{"settings": "create", "patch": "create"}), "may fail")
		s.up()
		s.edit("{name: settings, labels: {both: a}}", "{name: settings, labels: {both: a, more: d}}")
		s.up()
		s.has("cm/settings", "data + metadata.labels.patched", `{"extra":"c","foo":"bar"} b`)
		s.settled()

		s.kubectl("delete cm/settings")
		s.plans(ops{"settings": "update", "patch": "update"})
		s.up()
		s.has("cm/settings", "data", `{"extra":"c","foo":"bar"}`)

		s.declare(`{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, labels: {both: a, more: d}}, data: {foo: bar}}`)
		s.up()
		s.has("cm/settings", "data + metadata.labels.both + metadata.labels.patched", `{"foo":"bar"} a`)
		s.settled()
	})
}

func TestAPatchNeverCreatesItsTarget(t *testing.T) {
	s := newStack(t)
	s.installWidgets()
	s.create(widget("size: 1"))
	s.declare(patchOf("$NS.example.com/v1", "Widget", "w", "spec: {zone: a}"))
	s.up()
	s.has(widgets+"/w", "spec", `{"colour":"grey","size":1,"zone":"a"}`)
	s.kubectl("delete " + widgets + "/w")
	s.says(s.up(), "a Patch does not create its target")
	s.pulumi(destroy)

	s.edit("name: patch,", "name: patch, options: {customTimeouts: {create: 5s}},")
	s.fails(up, "cannot patch Widget $NS/w: it does not exist")
	require.Nil(t, s.get(widgets+"/w"))
}

func TestAPatchNeedsForceForAnotherAppliersField(t *testing.T) {
	s := newStack(t)
	s.pipe("---\n"+configMap("settings", "foo: bar"), "apply --server-side --field-manager=deployer -f -")
	s.declare(patchOf("v1", "ConfigMap", "settings", "data: {foo: baz}"))
	s.as(testbed.Reader).fails("preview", `data.foo, which conflicts with the field manager "deployer"`)
	s.edit("name: settings", "name: settings, annotations: {pulumi.com/patchForce: 'true'}")
	s.up()
	s.has("cm/settings", "data.foo", "baz")

	s.declare(patchOf("apps/v1", "Deployment", "''", "spec: {template: {spec: {containers: [{name: a, env: [{name: A}, {name: A}]}]}}}"))
	s.fails("preview", "metadata.name is required", "containers[0].env must give each item its own name")
}

func TestAPatchPlansAlikeInBothModes(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s.declare(deployment("web", "image: 'web:1'"))
		s.up()
		s.edit("web:1", "web:2")
		s.up()
		s.declare(s.program, patchOf("apps/v1", "Deployment", "web", "spec: {replicas: 2}"))
		s.fails("preview", "spec.replicas, which conflicts")
	})
}
