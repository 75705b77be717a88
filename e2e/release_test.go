package e2e

import (
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/plumbline-dev/plumbline/e2e/testbed"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// release writes a chart with a Deployment, a ConfigMap and a made-up password, and declares a Release of it.
func (s *stack) release(inputs string) {
	s.chart("app",
		"web.yaml", deployment("web", `image: "{{ .Values.image }}", resources: {limits: {cpu: "0.5"}}`),
		"settings.yaml", configMap("settings", "foo: bar"),
		"extra.yaml", "{{ if .Values.extra }}\n"+configMap("extra", "")+"\n{{ end }}",
		"password.yaml", object("v1", "Secret", "password", `stringData: {key: "{{ randAlphaNum 20 }}"}`))
	s.declare(composite("helm.sh/v3:Release", "app", "chart: ./app, values: {image: 'web:1'}"+inputs, ""))
}

// revisions gives the statuses in the history of the release called name, as the helm command sees them.
func (s *stack) revisions(name string) string {
	var statuses []string
	for _, revision := range tree.List(s.parse("all: "+s.helm("history --output=json "+name)), "all") {
		statuses = append(statuses, tree.String(revision, "status"))
	}
	return strings.Join(statuses, " ")
}

var upgraded = ops{"app": "update"}

func TestAReleaseShowsAndRepairsItsDrift(t *testing.T) {
	s := newStack(t).waits()
	s.release(", name: app")
	s.says(s.plans(ops{"app": "create"}), "+ Deployment $NS/web")
	s.up()
	outputs := tree.Map(s.stored("app"), "outputs")
	require.Equal(t, s.parse("{name: app, namespace: $NS, revision: 1, chart: app, version: 1.0.0, appVersion: '7', status: deployed}"), outputs["status"])
	require.Equal(t, s.parse("{Deployment.apps/apps/v1: [$NS/web], ConfigMap/v1: [$NS/settings], Secret/v1: [$NS/password]}"), outputs["resourceNames"])
	s.has("deploy/web", "status.availableReplicas", "1")
	password := s.field("secret/password", "data.key")
	s.clean()

	s.kubectl("set image deploy/web web=web:2")
	s.autoscale("2")
	s.kubectl("delete cm/settings secret/password")
	s.says(s.as(testbed.Reader).plans(upgraded), "drift in Deployment $NS/web", `"web:2" -> "web:1" (kubectl-set`, "drift in ConfigMap $NS/settings\n  deleted")
	s.up()
	s.has("deploy/web", image+" + spec.replicas", "web:1 2")
	s.has("secret/password", "data.key", password)
	require.Equal(t, "deployed", s.revisions("app"))

	s.helm("uninstall app")
	s.says(s.plans(upgraded), "uninstalled; it will be installed again")
	s.up()
	s.pulumi(destroy)
	require.Zero(t, s.count("deploy,cm,secret"))
	s.keeps(password)
}

func TestAReleasesPreviewShowsWhatChanges(t *testing.T) {
	s := newStack(t)
	s.release(", name: app, maxHistory: 2, description: mine")
	s.up()
	s.write("app/templates/settings.yaml", configMap("settings", "foo: baz"))
	s.says(s.as(testbed.Reader).plans(upgraded), "~ ConfigMap $NS/settings\n  data.foo: \"bar\" -> \"baz\"")
	s.up()
	s.edit("web:1'", "web:2', extra: true")
	s.says(s.plans(upgraded), `containers[name=web].image: "web:1" -> "web:2"`, "+ ConfigMap $NS/extra")
	s.up()
	s.edit(", extra: true", "")
	s.says(s.plans(upgraded), "- ConfigMap $NS/extra")
	s.up()
	require.Nil(t, s.get("cm/extra"))
	require.Equal(t, "superseded deployed", s.revisions("app"))
	s.says(s.helm("history app"), "mine")

	s.write("app/templates/web.yaml", strings.ReplaceAll(deployment("web", "image: a"), "app: web", "app: other"))
	s.as(testbed.Reader).fails("preview", "spec.selector.matchLabels.app cannot be changed")
	s.write("app/templates/web.yaml", configMap("typo", "key: 1.10"))
	s.fails(up, "app/templates/web.yaml (rendered):1: ConfigMap $NS/typo: data.key must be a string")
	require.Equal(t, "superseded deployed", s.revisions("app"))
}

func TestTheHelmCommandWorksOnARelease(t *testing.T) {
	s := newStack(t)
	s.release(", name: app")
	s.up()
	s.says(s.helm("list"), "app-1.0.0")
	s.helm("upgrade app ./app --set=image=web:2")
	s.has("deploy/web", image, "web:2")
	s.says(s.plans(upgraded), "revision 2 was made outside this stack", `"web:2" -> "web:1"`)
	s.helm("rollback app 1")
	s.settled()

	s.helm("upgrade app ./app --set=image=web:3")
	s.pulumi(up + " --refresh")
	s.has("deploy/web", image, "web:1")
	s.settled()
}

func TestAReleaseIsImportedOrTakesOwnership(t *testing.T) {
	s := newStack(t)
	s.release(", name: app")
	s.helm("install app ./app --set=image=web:1")
	s.fails(up, "Release $NS/app already exists")
	s.edit("options: {", "options: {import: $NS/app")
	s.up()
	require.Equal(t, "deployed", s.revisions("app"))
	s.settled()
	s.kubectl("set image deploy/web web=web:9")
	s.create(configMap("extra", "theirs: a"))
	s.edit("web:1'", "web:2', extra: true")
	s.fails(up, "ConfigMap $NS/extra already exists and is not part of Release $NS/app")
	s.edit("name: app, pulumi", "name: app, takeOwnership: true, pulumi")
	s.up()
	s.has("deploy/web", image, "web:2")
	s.has("cm/extra", `data.theirs + metadata.annotations.meta\.helm\.sh/release-name`, "a app")
}

func TestAFailedUpgradeIsNeverNoChange(t *testing.T) {
	s := newStack(t).waits()
	s.release(", name: app, timeout: 300")
	s.up()
	s.edit("web:1'", "missing:2', extra: true", "timeout: 300", "timeout: 10, cleanupOnFail: true")
	s.fails(up, "Deployment $NS/web is not ready", "Revision 2 of Release $NS/app has failed")
	require.Nil(t, s.get("cm/extra"))
	s.pulumi(refresh)
	s.says(s.plans(upgraded), "did not finish")
	s.eventually("the pull fails", s.pullFails)
	s.fails(up, "ImagePullBackOff", "Revision 3 of Release $NS/app has failed")

	s.edit("missing:2', extra: true", "web:1'", "timeout: 10, cleanupOnFail: true", "timeout: 300")
	s.plans(upgraded)
	s.up()
	s.has("deploy/web", image, "web:1")
	s.settled()

	s.write("app/templates/job.yaml", strings.Replace(job("work", "backoffLimit: 0"), "work:1", "crash:1", 1))
	s.edit("web:1", "web:2", "timeout: 300", "timeout: 200, atomic: true, waitForJobs: true")
	s.fails(up, "exited with code 3", "rolled back because atomic is set")
	s.has("deploy/web", image, "web:1")
	require.Nil(t, s.get("job/work"))
	require.Equal(t, "superseded failed failed superseded failed deployed", s.revisions("app"))
	s.plans(upgraded)

	s.pulumi(destroy)
	s.fails(up, "uninstalled because atomic is set")
	require.Zero(t, s.count("deploy,secret"))
}

func TestAKilledReleaseRecoversItsOwnRevision(t *testing.T) {
	s := newStack(t).waits()
	s.release("") // with a generated name
	s.edit("web:1", "missing:1")
	s.interrupt(up, syscall.SIGKILL, s.exists("deploy/web"))
	s.edit("missing:1", "web:1")
	s.up()
	name := tree.String(s.stored("app"), "outputs", "name")
	require.Equal(t, "failed deployed", s.revisions(name))

	s.edit("web:1'", "missing:2', extra: true")
	s.interrupt(up, syscall.SIGKILL, func() bool { return s.field("deploy/web", image) == "missing:2" })
	s.edit("missing:2', extra: true", "web:1'")
	s.says(s.plans(upgraded), "pending-upgrade")
	s.up()
	require.Equal(t, "failed superseded failed deployed", s.revisions(name))
	s.has("deploy/web", image, "web:1")
	require.Nil(t, s.get("cm/extra"))

	theirs := s.command(bed.Programs["helm"], "upgrade", name, "./app", "--set=image=missing:3", "--wait", "--namespace="+s.namespace)
	require.NoError(t, theirs.Start())
	defer func() { _, _ = theirs.Process.Kill(), theirs.Wait() }()
	s.eventually("somebody else's upgrade", func() bool { return s.field("deploy/web", image) == "missing:3" })
	s.edit("web:1", "web:2")
	s.fails(up, "somebody else's revision 5 is pending-upgrade")
	s.fails(destroy, "somebody else's revision 5")
	s.has("deploy/web", image, "missing:3")
}

func TestAReleaseRunsItsHooksBehindAFlakyProxy(t *testing.T) {
	s, proxy := newStack(t).proxied()
	s.chart("app", hookedTemplates...)
	s.declare(composite("helm.sh/v3:Release", "app", "name: app, chart: ./app, values: {round: a, image: 'work:1'}", ""))
	writes := func(command string) string {
		return writesTo(s.requests(func() { s.pulumi(command) }), "jobs", "serviceaccounts")
	}
	require.Equal(t, installWrites, writes(up))
	s.kubectl("label sa/main round-")
	require.Equal(t, "patch main", writes(up))
	s.edit("round: a", "round: b")
	require.Equal(t, upgradeWrites, writes(up))
	s.edit("round: b", "round: c", "name: app, chart", "name: app, disableCRDHooks: true, chart")
	require.Equal(t, "patch main", writes(up))
	require.Equal(t, "create farewell, delete farewell, delete main", writes(destroy))

	proxy.Meddle(flaky(2, 5, new(atomic.Int64)))
	s.up()
	s.edit("round: c", "round: d")
	s.up()
	proxy.Meddle(nil)
	require.Equal(t, "superseded deployed", s.revisions("app"))
	s.settled()
}

func TestTheRemainingInputsOfARelease(t *testing.T) {
	s := newStack(t).waits()
	s.set("helmReleaseSettings", tree.Object{"driver": "configmap"})
	s.release(", name: app, namespace: $NS-made, createNamespace: true, renderSubchartNotes: true, postrender: ./post")
	s.edit("{image: 'web:1'}", `{a: kept}, valueYamlFiles: [{"fn::fileAsset": values.yaml}]`)
	s.write("values.yaml", "image: web:1\n")
	s.write("app/templates/settings.yaml", configMap("settings", `a: "{{ .Values.a }}", post: before`))
	s.write("app/templates/widget.yaml", s.expand(widget("size: 1")))
	s.write("app/crds/widgets.yaml", s.expand(widgetCRD))
	s.chart("app/charts/part", "NOTES.txt", "notes of a part")
	require.NoError(t, s.command("chmod", "+x", s.write("post", "#!/bin/sh\nsed s/before/after/\n")).Run())
	s.pulumi("up --yes")
	const made = " --namespace=$NS-made"
	s.has("cm/settings"+made, "data", `{"a":"kept","post":"after"}`)
	s.kubectl("get cm/sh.helm.release.v1.app.v1 " + widgets + "/w" + made)
	notes, err := s.with("HELM_DRIVER=configmap").command(bed.Programs["helm"], "get", "notes", "app", s.expand(made[1:])).Output()
	require.NoError(t, err)
	s.says(string(notes), "notes of a part")

	pod := s.field("pods"+made, "items[0].metadata.name")
	s.kubectl("label cm/settings added=a" + made)
	s.edit("{a: kept}", "{b: new}, reuseValues: true, recreatePods: true, forceUpdate: true")
	s.up()
	s.has("cm/settings"+made, "data.a + metadata.labels.added", "kept")
	s.eventually("the old pod is gone", func() bool { return s.get("pod/"+pod+made) == nil })
	s.settled()
	s.edit("reuseValues: true", "reuseValues: true, resetValues: true")
	s.up()
	s.has("cm/settings"+made, "data.a", "")

	s.write("app/values.yaml", "{}")
	s.write("app/templates/bad.yaml", " kind: ConfigMap\napiVersion: v1")
	s.edit("resetValues", "lint")
	s.fails("preview", "lint: ")
}

func TestAReleaseCanSkipStepsAndReuseAName(t *testing.T) {
	s := newStack(t)
	s.chart("app", "hook.yaml", configMap("hook, annotations: {helm.sh/hook: pre-install}", ""), "settings.yaml", configMap("settings", "key: {{ .Values.key }}"))
	s.helm("install app ./app --set=key=a --no-hooks")
	s.helm("uninstall app --keep-history")
	s.write("app/crds/widgets.yaml", s.expand(widgetCRD))
	s.declare(composite("helm.sh/v3:Release", "app", "name: app, chart: ./app, skipCrds: true, disableWebhooks: true, values: {key: 1}", ""))
	s.fails(up, "If it has failed or was uninstalled, set replace")
	s.edit("skipCrds", "replace: true, disableOpenapiValidation: true, skipCrds")
	s.fails(up, "cannot create ConfigMap $NS/settings") // from the server, since nothing checked it first
	s.edit("key: 1", "key: b")
	s.up()
	require.Equal(t, "uninstalled failed deployed", s.revisions("app"))
	require.Empty(t, s.kubectl("get --ignore-not-found cm/hook crd/"+widgets))

	s.says(s.pulumi(up+" --replace "+s.urn("app")), "was not replaced but upgraded")
	s.has("cm/settings", "data.key", "b")
}

func TestPulumiImportWritesAReleasesProgram(t *testing.T) {
	s := newStack(t)
	s.chart("app", "token.yaml", object("v1", "Secret", "token", "stringData: {url: 'db://me:{{ .Values.password }}@host'}"))
	s.helm("install app ./app --set=password=first-hush,open=visible")
	s.says(s.pulumi("import --yes kubernetes:helm.sh/v3:Release app $NS/app"), "chart: app", "open: visible")
	require.NotContains(t, s.read(s.stateFile()), "first-hush")
}
