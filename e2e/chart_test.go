package e2e

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/stretchr/testify/require"

	"github.com/plumbline-dev/plumbline/internal/tree"
)

// chart writes a chart's folder, from pairs of a template's name and content.
func (s *stack) chart(name string, templates ...string) {
	s.write(name+"/Chart.yaml", "apiVersion: v2\nname: "+filepath.Base(name)+"\nversion: 1.0.0\nappVersion: '7'\n")
	for pair := range slices.Chunk(templates, 2) {
		s.write(name+"/templates/"+pair[0], s.expand(pair[1]))
	}
}

func (s *stack) helm(line string) string {
	s.t.Helper()
	output, err := s.command(bed.Programs["helm"], strings.Fields(s.expand(line+" --namespace=$NS"))...).CombinedOutput()
	require.NoError(s.t, err, "helm %s: %s", line, output)
	return string(output)
}

func hook(name, phases, more, image string) string {
	return strings.Replace(job(name+", annotations: {helm.sh/hook: '"+phases+"', "+more+"}", "backoffLimit: 0"), "work:1", image, 1)
}

// writesTo lists the writes to the named resources, as "verb name".
func writesTo(requests []request, resources ...string) string {
	var writes []string
	for _, r := range requests {
		if r.writes() && slices.Contains(resources, r.ObjectRef.Resource) {
			writes = append(writes, r.Verb+" "+r.ObjectRef.Name)
		}
	}
	return strings.Join(writes, ", ")
}

var hookedTemplates = []string{
	"main.yaml", object("v1", "ServiceAccount", "main, labels: {round: '{{ .Values.round }}'}", ""),
	"a.yaml", hook("late", "pre-install", "helm.sh/hook-weight: '5', helm.sh/hook-delete-policy: hook-succeeded", "work:1"),
	"b.yaml", hook("soon", "pre-install,pre-upgrade", "helm.sh/hook-weight: '-1'", "{{ .Values.image }}"),
	"c.yaml", hook("after", "post-install, post-upgrade", "helm.sh/hook-delete-policy: hook-succeeded", "work:1"),
	"d.yaml", hook("farewell", "pre-delete", "helm.sh/hook-delete-policy: hook-succeeded", "work:1"),
}

const (
	installWrites = "create soon, create late, delete late, create main, create after, delete after"
	upgradeWrites = "delete soon, create soon, patch main, create after, delete after"
)

func TestAChartsHooksRunOrAreNamed(t *testing.T) {
	s := newStack(t)
	s.setMode(clientSide) // one write to each update
	s.chart("app", hookedTemplates...)
	s.declare(composite("helm.sh/v4:Chart", "c", "chart: ./app, values: {round: a, image: 'work:1'}", ""))
	s.says(s.plans(s.each("create", "c", "c:$NS/main")), "Job late (pre-install)", "Job farewell (pre-delete)", "enableHelmHooks")

	s.set("enableHelmHooks", true)
	messages := s.plans(s.each("create", "c", "c:$NS/main", "c:pre-hooks", "c:post-hooks"))
	s.says(messages, "the pre-install hooks will run: Job $NS/soon, Job $NS/late", "Job farewell (pre-delete)")
	require.Equal(t, installWrites, writesTo(s.requests(func() { s.up() }), "jobs", "serviceaccounts"))
	s.kubectl("delete job/soon")
	s.pulumi(refresh)
	s.settled()

	s.edit("round: a, image: 'work:1'", "round: b, image: 'crash:1'")
	s.fails(up, "exited with code 3", "The pre-upgrade hook Job $NS/soon has failed")
	s.has("sa/main", "metadata.labels.round", "a")
	s.edit("crash:1", "work:1")
	require.Equal(t, upgradeWrites, writesTo(s.requests(func() { s.up() }), "jobs", "serviceaccounts"))
	s.pulumi(destroy)
	require.Zero(t, s.count("jobs"))
}

func TestASecretStaysSecretWhereverAChartPutsIt(t *testing.T) {
	t.Parallel()
	for _, token := range []string{"helm.sh/v4:Chart", "helm.sh/v3:Release"} {
		t.Run(token[11:], func(t *testing.T) {
			s := newStack(t)
			s.node = true
			s.set("enableConfigMapMutable", true)
			s.chart("app", "settings.yaml", configMap("settings",
				`url: "db://me:{{ .Values.password }}@host", loud: "{{ upper .Values.password }}", open: "{{ .Values.open }}"`))
			s.declare(composite(token, "app", `name: app, chart: ./app, values: {open: visible, password: {"fn::secret": first-hush}}`, ""))
			s.pulumi("up --yes --diff")
			s.has("cm/settings", "data.loud", "FIRST-HUSH")
			s.kubectl(`patch cm/settings -p {"data":{"loud":"edited"}}`)
			s.says(s.up(), "data.loud: [secret] -> [secret]")
			s.edit("first-hush", "second-hush", "visible", "changed")
			s.pulumi("up --yes --diff")
			s.pulumi(refresh)
			s.keeps("first-hush", "FIRST-HUSH", "second-hush", "SECOND-HUSH")
			require.Contains(t, s.read(s.stateFile()), `"changed"`)
		})
	}
}

func TestAChartSeesItsClusterAndItsValuesFiles(t *testing.T) {
	s := newStack(t)
	s.create(configMap("existing", "key: found"))
	s.chart("app", "settings.yaml", configMap("settings, annotations: {helm.sh/resource-policy: keep}", `
		found: '{{ (lookup "v1" "ConfigMap" .Release.Namespace "existing").data.key }}',
		values: '{{ .Values.a }} {{ .Values.b }} {{ .Values.c }} {{ .Values.gone }} {{ .Values.file }}', post: before,
		served: '{{ .Capabilities.APIVersions.Has "apps/v1/Deployment" }} {{ .Capabilities.APIVersions.Has "apps/v1beta1" }}'`))
	s.write("app/templates/widget.yaml", s.expand(widget("size: 1")))
	s.write("app/crds/widgets.yaml", s.expand(widgetCRD))
	s.write("app/values.yaml", "gone: default\n")
	s.write("one.yaml", "a: one\nb: one\nc: one\ngone: null\n")
	s.write("two.yaml", "\uFEFFb: two\r\nc: two\r\n")
	s.write("text", "content")
	s.node = true
	s.declare(composite("helm.sh/v4:Chart", "c", `chart: ./app, values: {c: three, file: {"fn::fileAsset": text}},
		valueYamlFiles: [{"fn::fileAsset": one.yaml}, {"fn::fileAsset": two.yaml}], postRenderer: {command: sed, args: [s/before/after/]}`, ""))
	s.up()
	s.has("cm/settings", "data", `{"found":"found","post":"after","served":"true false","values":"one two three  content"}`)
	s.kubectl("get " + widgets + "/w")
	s.settled()
	s.pulumi(destroy)
	require.NotNil(t, s.get("cm/settings"))
}

// guarded serves TLS on loopback to those who know the password. It returns the server and its CA's file.
func (s *stack) guarded(handler http.Handler) (*httptest.Server, string) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "me" || password != "open-sesame" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	s.t.Cleanup(server.Close)
	return server, s.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
}

func TestChartsComeFromEverySource(t *testing.T) {
	s := newStack(t)
	s.chart("app", "settings.yaml", configMap(`"{{ .Release.Name }}"`, `version: "{{ .Chart.Version }}"`))
	for _, version := range []string{"1.0.0", "1.1.0", "2.0.0-beta"} {
		s.helm("package app --destination=repo --version=" + version)
	}
	files := http.FileServer(http.Dir(filepath.Join(s.dir, "repo")))
	private, ca := s.guarded(files)
	public := httptest.NewServer(files)
	defer public.Close()
	images, _ := s.guarded(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	oci := strings.Replace(images.URL, "https", "oci", 1) + "/charts"
	s.helm("repo index repo")
	s.helm("repo add known " + public.URL)
	s.helm("push repo/app-1.1.0.tgz " + oci + " --username=me --password=open-sesame --ca-file=" + ca)
	s.chart("parent")
	s.write("parent/Chart.yaml", "{apiVersion: v2, name: parent, version: 1.0.0, dependencies: [{name: app, version: ~1.0.0, repository: '"+public.URL+"'}]}")

	const login = `username: me, password: {"fn::secret": open-sesame}, `
	var program []string
	want := map[string]string{}
	for name, source := range map[string][2]string{
		"archive":    {"chart: repo/app-1.0.0.tgz", "1.0.0"},
		"url":        {"chart: " + public.URL + "/app-1.0.0.tgz", "1.0.0"},
		"named":      {"chart: known/app, devel: true", "2.0.0-beta"},
		"repository": {"chart: app, version: ^1, repositoryOpts: {" + login + "caFile: CA, repo: '" + private.URL + "'}", "1.1.0"},
		"registry":   {"chart: " + oci + "/app, repositoryOpts: {" + login + "caFile: CA}", "1.1.0"},
		"dependency": {"chart: ./parent, dependencyUpdate: true", "1.0.0"},
	} {
		program = append(program,
			composite("helm.sh/v3:Release", "release-"+name, "name: release-"+name+", "+strings.Replace(source[0], "CA", ca, 1), ""),
			composite("helm.sh/v4:Chart", "chart-"+name, strings.Replace(source[0], "CA", `{"fn::fileAsset": `+ca+"}", 1), ""))
		want["release-"+name], want["chart-"+name] = source[1], source[1]
	}
	s.node = true
	s.declare(program...)
	s.up()
	got := map[string]string{}
	for _, item := range tree.List(s.get("cm"), "items") {
		got[tree.String(item, "metadata", "name")] = tree.String(item, "data", "version")
	}
	require.Equal(t, want, got)
	require.Equal(t, "1.1.0", tree.Get(s.stored("release-repository"), "inputs", "version"))
	s.settled()

	require.NoError(t, os.RemoveAll(filepath.Join(s.dir, "parent", "charts")))
	s.node = false
	for source, want := range map[string]string{
		"chart: ./parent":                         "its charts/ folder lacks app",
		"chart: ./absent":                         "there is no such folder or archive",
		"chart: repo/app-1.0.0.tgz, verify: true": ".prov",
		"chart: app, repositoryOpts: {caFile: " + ca + ", repo: '" + private.URL + "'}": "401",
	} {
		s.declare(composite("helm.sh/v3:Release", "r", source, ""))
		s.fails("preview", want)
	}
	s.keeps("open-sesame")
}

func TestOnlyAChartWithAGoodSignatureIsVerified(t *testing.T) {
	s := newStack(t)
	keyring := func(name string) string {
		signer, err := openpgp.NewEntity(name, "", "", nil)
		require.NoError(t, err)
		var key strings.Builder
		require.NoError(t, signer.SerializePrivate(&key, nil))
		return s.write(name+".gpg", key.String())
	}
	signers, others := keyring("signer"), keyring("other")
	s.chart("app", "settings.yaml", configMap(`"{{ .Release.Name }}"`, ""))
	s.helm("package app --sign --key=signer --keyring=" + signers)
	s.declare(composite("helm.sh/v3:Release", "r", "chart: app-1.0.0.tgz, verify: true, keyring: "+signers, ""),
		composite("helm.sh/v4:Chart", "c", `chart: app-1.0.0.tgz, verify: true, keyring: {"fn::fileAsset": signer.gpg}`, ""))
	s.plans(s.each("create", "r", "c", "c:$NS/c"))
	s.edit(signers, others)
	s.fails("preview", "signature")
}

func TestAHookThatIsRenderedOnceKeepsItsSecret(t *testing.T) {
	s := newStack(t)
	s.set("enableHelmHooks", true)
	s.chart("app", "settings.yaml", configMap("settings", "foo: bar"),
		"password.yaml", `{{ if not (lookup "v1" "Secret" .Release.Namespace "password") }}`+"\n"+
			object("v1", "Secret", "password, annotations: {helm.sh/hook: pre-install}", `stringData: {key: "{{ randAlphaNum 20 }}"}`)+"\n{{ end }}")
	s.declare(composite("helm.sh/v4:Chart", "c", "chart: ./app", ""))
	s.up()
	require.NotNil(t, s.get("secret/password"))
	output := s.up()
	require.NotNil(t, s.get("secret/password"), output)
}

func TestPostInstallHooksRunAfterAFailedFirstUp(t *testing.T) {
	s := newStack(t)
	s.set("enableHelmHooks", true)
	s.chart("app", "settings.yaml", configMap("settings", `"{{ .Values.key }}": bar`),
		"seed.yaml", configMap("seed, annotations: {helm.sh/hook: post-install}", ""))
	s.declare(composite("helm.sh/v4:Chart", "c", "chart: ./app, values: {key: 'bad key'}", ""))
	s.fails(up, "bad key")
	s.edit("bad key", "good")
	output := s.up()
	require.NotNil(t, s.get("cm/seed"), output)
}

func TestAChartsFirstHookIsAnUpgradeHook(t *testing.T) {
	s := newStack(t)
	s.set("enableHelmHooks", true)
	s.chart("app", "settings.yaml", configMap("settings", "foo: bar"))
	s.declare(composite("helm.sh/v4:Chart", "c", "chart: ./app", ""))
	s.up()
	s.chart("app", "account.yaml", object("v1", "ServiceAccount", "main", ""),
		"migrate.yaml", configMap("migrate, annotations: {helm.sh/hook: pre-upgrade}", ""))
	output := s.up()
	require.NotNil(t, s.get("cm/migrate"), output)
}
