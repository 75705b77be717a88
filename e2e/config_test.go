package e2e

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/plumbline-dev/plumbline/e2e/testbed"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

func (s *stack) provider(name string, properties tree.Object) string {
	properties["pulumi"] = tree.Object{"name": name, "type": "pulumi:providers:kubernetes"}
	return s.json(properties)
}

func through(provider, name string) string {
	return object("v1", "ConfigMap", name, `data: {a: b}, pulumi: {options: {provider: "${`+provider+`}"}}`)
}

func TestEveryFormOfKubeconfigReachesTheSameCluster(t *testing.T) {
	s := newStack(t)
	s.node = true
	path := bed.Kubeconfig(testbed.Admin)
	text := s.read(path)
	token := tree.String(tree.List(s.parse(text), "users")[0], "user", "token")

	users, clusters, exec := s.parse(text), s.parse(text), s.parse(text)
	delete(users, "clusters")
	delete(clusters, "users")
	tree.Map(tree.List(exec, "users")[0])["user"] = tree.Object{"exec": tree.Object{
		"apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "Never", "command": "echo",
		"args": []any{`{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "` + token + `"}}`},
	}}
	scratch := t.TempDir()
	s = s.with("KUBECONFIG=/no/such/file", "HOME="+s.dir, "TMPDIR="+scratch)
	s.write("in-home", text)
	uid := ""
	for _, kubeconfig := range []any{
		path,
		"~/in-home",
		s.write("users", s.json(users)) + string(filepath.ListSeparator) + s.write("clusters", s.json(clusters)),
		strings.Replace(text, "127.0.0.1", "localhost", 1),
		s.parse(text),
		s.json(exec),
	} {
		// The label shows that this form was used to write.
		round := randomName()
		s.declare(s.provider("p", tree.Object{"kubeconfig": kubeconfig, "namespace": "$NS"}), through("p", "settings"))
		s.edit("{name: settings}", "{name: settings, labels: {round: "+round+"}}")
		s.up()
		uid = cmp.Or(uid, s.uid("cm/settings"))
		s.has("cm/settings", "metadata.uid + metadata.labels.round", uid+" "+round)
	}
	for _, folder := range []string{scratch, bed.Cache()} {
		for path, content := range s.files(folder) {
			require.NotContains(t, content, token, path)
		}
	}
}

func TestOneStackSpansTwoClusters(t *testing.T) {
	s := newStack(t)
	other := s.on(secondCluster(t))
	other.kubectl("create namespace $NS")
	first, second := s.read(bed.Kubeconfig(testbed.Admin)), s.read(other.cluster.Kubeconfig(testbed.Admin))
	declare := func(a, b string) {
		s.declare(s.provider("a", tree.Object{"kubeconfig": a, "namespace": "$NS"}), through("a", "one"),
			s.provider("b", tree.Object{"kubeconfig": b, "namespace": "$NS"}), through("b", "two"))
	}
	declare(first, second)
	s.up()
	require.Nil(t, s.get("cm/two"))
	other.kubectl("delete cm/two")
	s.plans(ops{"two": "update"})

	declare(second, second)
	s.plans(ops{"one": "replace", "two": "update"})
	s.up()
	require.Nil(t, s.get("cm/one"))
	other.kubectl("get cm/one cm/two")
}

func TestAnExplicitProviderForTheSameClusterReplacesNothing(t *testing.T) {
	s := newStack(t)
	s.declare(configMap("settings", "a: b"))
	s.up()
	uid := s.uid("cm/settings")
	s.declare(s.provider("p", tree.Object{"kubeconfig": bed.Kubeconfig(testbed.Admin), "context": "testbed", "namespace": "$NS", "strictMode": true}),
		through("p", "settings"))
	s.up()
	require.Equal(t, uid, s.uid("cm/settings"))
	s.settled()

	s.set("strictMode", true)
	s.declare(configMap("settings", "a: b"))
	s.fails("preview", "strictMode forbids the default provider")
}

func TestUnreachableClustersCanBeSkippedOrForgotten(t *testing.T) {
	s := newStack(t)
	s.declare(deployment("web", "image: 'web:1'"))
	s.up()
	lost := s.with("KUBECONFIG=" + s.write("empty", ""))
	s.edit("web:1", "web:2")
	lost.program = s.program
	skipping := lost.with("PULUMI_K8S_SKIP_UPDATE_UNREACHABLE=true")
	skipping.pulumi(up + " --refresh")
	s.has("deploy/web", image, "web:1")

	s.says(lost.with("PULUMI_K8S_DELETE_UNREACHABLE=true").pulumi(destroy), "is dropped from state")
	require.Nil(t, s.stored("web"))
	require.NotNil(t, s.get("deploy/web"))
}

func TestAnnotationsAndLabelsTakeEffect(t *testing.T) {
	s := newStack(t).with("PULUMI_KUBERNETES_MANAGED_BY_LABEL=platform")
	s.setMode(clientSide)
	s.declare(deployment("web", "image: 'web:1'"))
	s.edit("  name: web\n", "  name: web\n  annotations: {pulumi.com/deletionPropagationPolicy: Orphan, pulumi.com/timeoutSeconds: junk}\n")
	s.up()
	s.has("deploy/web", `metadata.labels.app\.kubernetes\.io/managed-by`, "platform")
	s.eventually("its ReplicaSet", func() bool { return s.kubectl("get rs -o name") != "" })
	s.waits().pulumi(destroy)
	require.NotEmpty(t, s.kubectl("get rs -o name"))
}

func TestRenderingNeedsNoCluster(t *testing.T) {
	s := newStack(t).with("KUBECONFIG=/no/such/file")
	s.node = true
	s.set("renderYamlToDirectory", filepath.Join(s.dir, "out"))
	s.declare(widgetCRD+"\npulumi: {name: crd}", withOptions(widget("size: 1"), `dependsOn: ["${crd}"]`), deployment("web", "image: 'web:1'"),
		object("v1", "Secret", "token", "stringData: {key: some-value}"), object("v1", "Namespace", "shop", ""))
	s.says(s.up(), "Secret $NS/token holds a secret")
	file := func(name string) string { return filepath.Join(s.dir, "out", s.expand(name)+".yaml") }
	web := file("1-manifest/apps_v1-deployment-$NS-web")
	require.ElementsMatch(t, []string{
		file("0-crd/apiextensions.k8s.io_v1-customresourcedefinition-default-" + widgets), file("1-manifest/$NS.example.com_v1-widget-$NS-w"),
		web, file("1-manifest/v1-secret-$NS-token"), file("1-manifest/v1-namespace-default-shop"),
	}, slices.Collect(maps.Keys(s.files(filepath.Join(s.dir, "out")))))
	info, err := os.Stat(web)
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o600), info.Mode())
	s.pulumi(refresh)
	s.settled()

	require.NoError(t, os.Remove(file("1-manifest/v1-secret-$NS-token")))
	s.edit("web:1", "web:2")
	s.plans(ops{"web": "update", "token": "update"})
	// A renamed resource's delete must not take its successor's file.
	s.edit("{name: shop}, ", "{name: shop}, pulumi: {name: renamed}")
	s.up()
	require.Contains(t, s.read(web), "image: web:2")
	require.Len(t, s.files(filepath.Join(s.dir, "out")), 5)

	s.set("alwaysRender", true)
	s.plans(ops{"crd": "update", "w": "update", "web": "update", "token": "update", "renamed": "update"})
	s.pulumi(destroy)
	require.Empty(t, s.files(filepath.Join(s.dir, "out")))
}
