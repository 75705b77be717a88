package e2e

import (
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/plumbline-dev/plumbline/internal/tree"
)

func TestStateHasTheOfficialShape(t *testing.T) {
	s := newStack(t)
	s.declare(configMap("settings", "foo: bar"), object("rbac.authorization.k8s.io/v1", "ClusterRole", "$NS", "pulumi: {name: role}"))
	s.up()
	settings := s.stored("settings")
	require.Equal(t, s.namespace+"/settings", settings["id"])
	require.Equal(t, s.namespace, s.stored("role")["id"])
	require.Equal(t, settings["inputs"], tree.Get(settings, "outputs", "__inputs"))
	require.Equal(t, "v1", tree.Get(settings, "outputs", "__initialApiVersion"))
	s.has("cm/settings", "metadata.managedFields[?(@.fieldsV1.f:data)].manager", tree.String(settings, "outputs", "__fieldManager"))
}

func TestAutoNaming(t *testing.T) {
	s := newStack(t)
	name := func() string { return s.nameOf("settings") }
	s.declare(`{apiVersion: v1, kind: ConfigMap, data: {foo: bar}, pulumi: {name: settings}}`)
	s.config["pulumi:autonaming"] = tree.Object{"mode": "disabled"}
	s.fails(up, "metadata.name is required, because auto-naming is disabled")

	s.config["pulumi:autonaming"] = tree.Object{"pattern": "${stack}-${name}"}
	s.up()
	require.Equal(t, "dev-settings", name())
	s.has("cm/dev-settings", `metadata.annotations.pulumi\.com/autonamed`, "true")

	delete(s.config, "pulumi:autonaming")
	s.settled()
	s.edit("foo: bar", "foo: baz")
	requests := s.requests(func() { s.up() })
	require.Regexp(t, `^settings-[0-9a-f]{8}$`, name())
	require.Equal(t, []string{"create", "delete", "patch"}, writeVerbs(requests)) // the last clears the pending mark
	require.Nil(t, s.get("cm/dev-settings"))
}

func writeVerbs(requests []request) []string {
	var verbs []string
	for _, r := range requests {
		if r.writes() {
			verbs = append(verbs, r.Verb)
		}
	}
	return verbs
}

func TestAnUnknownNeverAsksForAReplacement(t *testing.T) {
	for host, node := range map[string]bool{"yaml": false, "node": true} {
		t.Run(host, func(t *testing.T) {
			s := newStack(t)
			s.node = node
			s.declare(service("front", "ports: [{port: 80}]"),
				configMap("address", `ip: "${front.spec.clusterIP}"`), configMap("label", `name: "${front.metadata.name}"`))
			s.plans(ops{"front": "create", "address": "create", "label": "create"})
			s.up()
			s.has("cm/address", "data.ip", s.field("svc/front", "spec.clusterIP"))

			s.edit("port: 80", "port: 81")
			s.plans(ops{"front": "update"})
			s.kubectl("delete svc/front")
			s.says(s.plans(ops{"front": "update", "address": "update"}), "may be replaced: data.ip is not known yet")
			s.up()
			s.has("cm/address", "data.ip", s.field("svc/front", "spec.clusterIP"))
			s.settled()
		})
	}
}

func TestCancelEndsAWait(t *testing.T) {
	s := newStack(t)
	s.declare(`{apiVersion: v1, kind: ConfigMap, metadata: {name: held, finalizers: [example.com/hold]}}`)
	s.up()
	output := s.interrupt(destroy, syscall.SIGINT, func() bool { return s.field("cm/held", "metadata.deletionTimestamp") != "" })
	s.says(output, "ConfigMap $NS/held is not gone", "interrupted")
	require.NotNil(t, s.stored("held"))
	require.NotContains(t, s.read(s.stateFile()), "pending_operations")
}

func TestAListIsNoResource(t *testing.T) {
	s := newStack(t)
	s.declare(`{items: [], pulumi: {name: l, type: "kubernetes:core/v1:ConfigMapList"}}`)
	s.fails("preview", "is a list, not an object")
}

func TestWhatIsNotBuiltSaysSo(t *testing.T) {
	s := newStack(t)
	s.fails("package get-schema kubernetes crds.yaml", "does not support packages generated from CRDs yet")
}

func TestAnInlineProgramOnTheAutomationAPI(t *testing.T) {
	s := newStack(t)
	output, err := s.command("node", s.testdata("automation.js"), s.namespace).CombinedOutput()
	require.NoError(t, err, "%s", output)
	result := s.parse(string(output))
	require.Equal(t, s.parse("{create: 5}"), result["first"])
	require.Equal(t, s.parse("{same: 5}"), result["second"])
	require.Equal(t, s.parse("{delete: 5}"), result["destroyed"])
	require.Regexp(t, `^web-[0-9a-f]{8}$`, tree.Get(result, "outputs", "name", "value"))
	require.Regexp(t, `^127\.96\.`, tree.Get(result, "outputs", "clusterIP", "value"))
	require.Equal(t, true, tree.Get(result, "outputs", "data", "secret"))
}

func TestTheDemoRuns(t *testing.T) {
	s := newStack(t)
	command := s.command("go", "run", "./e2e/demo")
	// It must use neither of these.
	command.Dir, command.Env = toolbox.Root, append(os.Environ(), "KUBECONFIG=/no/such/file", "PULUMI_BACKEND_URL=file:///no/such/folder")
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
	s.says(string(output), "drift in Deployment shop/web", `metadata.labels.team: removed -> "payments"`, "data.PASSWORD: [secret] -> [secret]")
}

func TestAnUpdatePreviewsWhatTheServerAssigns(t *testing.T) {
	s := newStack(t)
	s.declare(service("front", "type: ClusterIP, ports: [{port: 80}]"))
	s.up()
	s.edit("ClusterIP", "NodePort")
	s.declare(s.program, configMap("address", `url: "http://node:${front.spec.ports[0].nodePort}"`))
	s.says(s.pulumi("preview --diff"), "[unknown]")
}

func TestARestoredObjectPreviewsItsDefaults(t *testing.T) {
	s := newStack(t)
	s.declare(object("v1", "Secret", "token", "stringData: {a: b}"), configMap("about", `type: "is ${token.type}"`))
	s.up()
	s.kubectl("delete secret/token")
	s.plans(ops{"token": "update"})
}
