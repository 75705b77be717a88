package e2e

import (
	"encoding/base64"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/plumbline-dev/plumbline/internal/tree"
)

// keeps checks that nothing that Pulumi has printed or stored holds any of the values.
func (s *stack) keeps(values ...string) {
	s.t.Helper()
	places := s.files(filepath.Join(s.dir, ".pulumi"))
	places["the output"] = s.transcript.String()
	require.Contains(s.t, places, s.stateFile())
	for place, text := range places {
		for _, value := range values {
			for _, spelling := range []string{value, base64.StdEncoding.EncodeToString([]byte(value))} {
				if i := strings.Index(text, spelling); i >= 0 {
					s.t.Errorf("%s holds %s: …%s…", place, spelling, text[max(0, i-300):i+len(spelling)])
				}
			}
		}
	}
}

func TestSecretsStayOutOfStateAndMessages(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s.node = true // the SDK marks a Secret's data before the engine first sees it
		s.declare(object("v1", "Secret", "token", "stringData: {key: first-hush}"),
			deployment("web", `image: {"fn::secret": "registry/second-hush"}, env: [{name: KEY, value: {"fn::secret": third-hush}}]`))
		s.mutate("deployments", "CREATE, UPDATE", prefixImage, deployment("web", "image: a"), "mirror/")
		s.pulumi("up --yes --diff")

		s.pipe(object("v1", "Secret", "token", "stringData: {key: fourth-hush, extra: fifth-hush}"), "apply -f -")
		s.kubectl("set env deploy/web KEY=sixth-hush")
		s.pulumi("preview --diff")
		s.says(s.transcript.String(), "data.key: [secret] -> [secret] (kubectl-client-side-apply", "env[name=KEY].value: [secret] -> [secret]")
		s.pulumi(refresh + " --diff")
		s.pulumi(up + " --diff")
		s.has("deploy/web", "spec.template.spec.containers[0].env[0].value", "third-hush")

		// The server quotes an invalid value.
		s.edit("  name: web\n", "  name: web\n  labels: {key: {\"fn::secret\": \"seventh-hush!\"}}\n")
		s.fails("preview", "metadata.labels: Invalid value", "[secret]")
		s.fails(up, "metadata.labels: Invalid value", "[secret]")
		s.pulumi(destroy + " --diff")
		s.keeps("first-hush", "second-hush", "third-hush", "fourth-hush", "fifth-hush", "sixth-hush", "seventh-hush")
	})
}

func TestASecretsDataIsSecretUnasked(t *testing.T) {
	s := newStack(t)
	s.declare(object("v1", "Secret", "token", "stringData: {key: first-hush}"))
	s.pulumi("up --yes --diff")
	s.edit("first-hush", "second-hush")
	s.pulumi("up --yes --diff")
	s.keeps("first-hush", "second-hush")
}

func TestAValueThatBecomesSecretLeavesTheOpenState(t *testing.T) {
	s := newStack(t)
	s.declare(configMap("settings", "key: first-hush"))
	s.up()
	uid := s.uid("cm/settings")
	s.edit("first-hush", `{"fn::secret": first-hush}`)
	s.up()
	require.NotContains(t, s.read(s.stateFile()), "first-hush")
	require.Equal(t, uid, tree.String(s.stored("settings"), "outputs", "metadata", "uid"))
	s.settled()
}

func TestAPatchKeepsItsTargetsSecrets(t *testing.T) {
	s := newStack(t)
	s.node = true
	s.declare(deployment("web", `image: 'web:1', env: [{name: KEY, value: {"fn::secret": first-hush}}]`))
	s.up()
	s.keeps("first-hush")
	s.declare(s.program, patchOf("apps/v1", "Deployment", "web", "spec: {minReadySeconds: 1}"))
	s.up()
	require.False(t, strings.Contains(s.json(s.stored("patch")), "first-hush"), "the Patch's outputs hold the secret in the open")
}

func TestAnImportKeepsCopiesOfASecret(t *testing.T) {
	s := newStack(t)
	s.node = true
	s.create(`{apiVersion: v1, kind: Secret, metadata: {name: token, annotations: {kapp.k14s.io/original: '{"stringData":{"key":"first-hush"}}'}}, stringData: {key: first-hush}}`)
	s.declare(`{apiVersion: v1, kind: Secret, pulumi: {name: token, get: {id: $NS/token}}}`)
	s.up()
	require.False(t, strings.Contains(s.json(s.stored("token")), "first-hush"), s.json(s.stored("token")))
}

func TestAnOwnerKeepsItsPatchsSecrets(t *testing.T) {
	s := newStack(t)
	s.declare(deployment("web", "image: 'web:1'"), patchOf("apps/v1", "Deployment", `"${web.metadata.name}"`,
		`spec: {template: {spec: {containers: [{name: web, env: [{name: KEY, value: {"fn::secret": first-hush}}]}]}}}`))
	s.up()
	s.pulumi(refresh)
	require.False(t, strings.Contains(s.json(s.stored("web")), "first-hush"), "the Deployment's outputs hold the secret in the open")
}

func TestAReusedSecretValueStaysSecret(t *testing.T) {
	s := newStack(t)
	s.chart("app", "settings.yaml", configMap("settings", `url: "db://me:{{ .Values.password }}@host", open: "{{ .Values.open }}"`))
	s.declare(composite("helm.sh/v3:Release", "app", `name: app, chart: ./app, reuseValues: true, values: {password: {"fn::secret": first-hush}}`, ""))
	s.up()
	s.edit(`password: {"fn::secret": first-hush}`, "open: visible")
	s.up()
	s.kubectl(`patch cm/settings -p {"data":{"url":"edited"}}`)
	require.NotContains(t, s.plans(upgraded), "first-hush")
}

func TestASecretOfAFailedRevisionStaysSecret(t *testing.T) {
	s := newStack(t)
	s.chart("app", "settings.yaml", configMap("settings", `url: "db://me:{{ .Values.password }}@host"`),
		"hook.yaml", configMap("hook, annotations: {helm.sh/hook: pre-upgrade}", `"{{ .Values.key }}": a`))
	s.declare(composite("helm.sh/v3:Release", "app", "name: app, chart: ./app, values: {key: good, password: none}", ""))
	s.up()
	s.edit("good, password: none", `bad key, password: {"fn::secret": first-hush}`)
	s.fails(up, "pre-upgrade hook")
	s.edit("bad key", "good", "first-hush", "second-hush")
	require.NotContains(t, s.plans(upgraded), "first-hush")
	s.edit(`{"fn::secret": second-hush}`, "none")
	require.NotContains(t, s.plans(upgraded), "first-hush")
}
