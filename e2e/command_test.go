package e2e

import (
	"bytes"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"

	"github.com/plumbline-dev/plumbline/e2e/testbed"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// plumbline runs the command, which must exit with the given code, and returns both its outputs.
func (s *stack) plumbline(code int, line string) string {
	s.t.Helper()
	command := s.command(bed.Command(), strings.Fields(s.expand(line))...)
	if strings.Contains(line, "--state=-") {
		command.Stdin = strings.NewReader(s.pulumi("stack export"))
	}
	var output bytes.Buffer
	command.Stdout, command.Stderr = &output, &output
	_ = command.Run()
	s.transcript.Write(output.Bytes())
	require.Equal(s.t, code, command.ProcessState.ExitCode(), output.String())
	return output.String()
}

func TestTheCommandSaysWhoChangedWhat(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s.create(object("v1", "ServiceAccount", "theirs", ""))
		s.chart("app", "settings.yaml", configMap("released", "foo: bar"))
		s.declare(deployment("web", "image: 'web:1'"), configMap("gone", "a: b"), configMap("settings, labels: {team: a}", "foo: bar"),
			object("v1", "ConfigMap", "ignoring", "data: {foo: bar}, pulumi: {options: {ignoreChanges: [data.foo]}}"),
			patchOf("v1", "ServiceAccount", "theirs, labels: {patched: a}", "automountServiceAccountToken: false"),
			composite("yaml/v2:ConfigGroup", "g", "objs: ["+configMap("child", "foo: bar")+"]", ""),
			composite("helm.sh/v3:Release", "app", "name: app, chart: ./app", ""))
		s.up()
		reader := s.as(testbed.Reader)
		s.says(reader.plumbline(0, "drift"), "8 objects: 0 drifted, 8 clean")

		s.autoscale("3")
		s.kubectl("label cm/settings debug=on")
		s.kubectl(`patch cm/ignoring -p {"data":{"foo":"edited"}}`)
		s.says(reader.plumbline(0, "drift --stack=dev"), "shared spec.replicas: live 3, declared 1 (kube-controller-manager)",
			`ignoreChanges: ["spec.replicas"]`, `added by hand metadata.labels.debug: live "on" (kubectl-label, `)

		s.kubectl("set image deploy/web web=web:2")
		s.kubectl("delete cm/gone")
		s.kubectl("label cm/settings team-")
		s.kubectl("label sa/theirs patched-")
		s.kubectl(`patch cm/child cm/released -p {"data":{"foo":"edited"}}`)
		for _, r := range s.requests(func() {
			s.says(s.with("KUBECONFIG=/no/such/file").plumbline(2, "drift --state=- --context=testbed --kubeconfig="+bed.Kubeconfig(testbed.Reader)),
				`changed spec.template.spec.containers[name=web].image: live "web:2", declared "web:1" (kubectl-set, `,
				"ConfigMap $NS/gone\n  deleted\n", `removed metadata.labels.team: declared "a"`, "8 objects: 6 drifted, 2 clean")
		}) {
			require.True(t, r.User.Username == testbed.Reader && (r.Verb == "get" || r.Verb == "list"), "%v", r)
		}

		// It and the provider agree on which resources have drifted.
		drifted := ops{}
		for _, o := range tree.List(s.parse(reader.plumbline(2, "drift -o json")), "objects") {
			if urn := tree.String(o, "urn"); tree.Get(o, "drifted") == true {
				drifted[urn[strings.LastIndex(urn, "::")+2:]] = "update"
			}
		}
		s.plans(drifted)
		s.up()
		reader.plumbline(0, "drift")

		s.helm("upgrade app ./app --set=a=b")
		s.says(reader.plumbline(2, "drift -o markdown"), "| `Release $NS/app` | changed | `revision` | `2` | `1` | `helm`, ")
	})
}

func TestTheCommandOwnsUpToWhatItCannotCheck(t *testing.T) {
	s := newStack(t)
	s.chart("app", "settings.yaml", configMap("released", `key: "{{ upper .Values.key }}"`))
	s.mutate("deployments", "CREATE, UPDATE", prefixImage, deployment("web", "image: a"), "mirror/")
	s.declare(object("v1", "Secret", "token", "stringData: {key: first-hush}"), configMap("settings", "foo: bar"),
		deployment("web", `image: 'web:1', env: [{name: KEY, value: {"fn::secret": second-hush}}]`),
		composite("helm.sh/v3:Release", "app", `name: app, chart: ./app, values: {key: {"fn::secret": third-hush}}`, ""))
	s.up()
	s.kubectl(`patch secret/token -p {"stringData":{"key":"fourth-hush"}}`)
	s.says(s.plumbline(2, "drift"), "changed data.key: live [secret], declared [secret]")
	locked := s.with("PULUMI_CONFIG_PASSPHRASE=wrong")
	s.says(locked.plumbline(0, "drift"), "Not checked: its value is encrypted", "Secret $NS/token data", "env[0].value", "3 clean, 2 not fully checked")
	locked.plumbline(1, "drift --fail-unchecked")

	s.kubectl("set image deploy/web web=web:2")
	s.kubectl(`patch cm/released -p {"data":{"key":"edited"}}`)
	for _, format := range []string{"text", "json", "markdown"} {
		s.says(s.plumbline(2, "drift -o "+format), "web:2")
		s.says(s.plumbline(2, "drift --state=- -o "+format), "web:2", "data.key")
	}
	s.keeps("first-hush", "second-hush", "third-hush", "THIRD-HUSH", "fourth-hush")

	s.as(testbed.Limited).plumbline(1, "drift")
	s.grant("get", "configmaps")
	s.says(s.as(testbed.Limited).plumbline(0, "drift"), "Not checked: these credentials may not read it\n", "may not list Helm's records", "1 clean, 3 not")
	s.says(s.plumbline(1, "drift --kubeconfig=/no/such/file"), "there is no file /no/such/file")
	s.says(s.plumbline(1, "drift --state=Pulumi.yaml"), "this is not a stack's state")
	s.says(s.plumbline(1, "drift --stack=absent"), "absent")
	s.says(s.with("PULUMI_K8S_DRIFT_POLICY=stirct").plumbline(1, "drift"), "PULUMI_K8S_DRIFT_POLICY", "must be repair, strict or warn")
}

func TestTheCommandCoversEveryCluster(t *testing.T) {
	s := newStack(t)
	other := s.on(secondCluster(t))
	other.kubectl("create namespace $NS")
	secret := func(path string) tree.Object {
		return tree.Object{"kubeconfig": tree.Object{"fn::secret": s.read(path)}, "namespace": "$NS"}
	}
	s.declare(s.provider("a", secret(bed.Kubeconfig(testbed.Admin))), through("a", "one"),
		s.provider("b", secret(other.cluster.Kubeconfig(testbed.Admin))), through("b", "two"))
	s.up()
	other.kubectl("delete cm/two")
	const want = "2 objects: 1 drifted, 1 clean"
	s.says(s.plumbline(2, "drift"), want)

	// With the providers' own kubeconfigs encrypted, each cluster is found among the contexts.
	renamed := strings.NewReplacer("testbed", "other", "name: user", "name: other", "user: user", "user: other").Replace(s.read(other.cluster.Kubeconfig(testbed.Reader)))
	s.says(s.with("KUBECONFIG="+bed.Kubeconfig(testbed.Reader)+string(filepath.ListSeparator)+s.write("other", renamed)).plumbline(2, "drift --state=-"), want)
	s.says(s.plumbline(1, "drift --state=-"), "it is recorded in the cluster at "+other.cluster.URL)
}

func TestTheCommandReadsTheOfficialProvidersState(t *testing.T) {
	s := newStack(t)
	s.declare(officialStories["server-side"].program()...)
	s.restore(s.recorded("server-side"))
	s.says(s.plumbline(0, "drift"), "7 objects: 0 drifted, 7 clean")
	s.kubectl("set image deploy/web web=web:2")
	s.says(s.plumbline(2, "drift --state="+s.stateFile()), `live "web:2", declared "web:1" (kubectl-set`, "1 drifted")
}

func TestTextFromTheClusterStaysText(t *testing.T) {
	s := newStack(t)
	s.declare(configMap("settings", "foo: bar"))
	s.up()
	s.kubectl("patch cm/settings --field-manager=kubectl-<b>`|@all -p", s.json(tree.Object{"data": tree.Object{"foo": "\x1b[2J\u009b<{%fg 1%}>\n| `x`"}}))
	for _, output := range []string{s.plumbline(2, "drift"), s.plumbline(2, "drift -o json"), s.plans(ops{"settings": "update"})} {
		require.False(t, strings.ContainsAny(output, "\x1b\u009b") || strings.Contains(output, "<{%") || strings.Contains(output, "\n|"), output)
	}
	s.says(s.plumbline(2, "drift -o markdown"), "| `` kubectl-<b>`\\u007c@all ``, ")
}

func TestTheCommandHasHelpAVersionAndCompletion(t *testing.T) {
	s := newStack(t)
	require.Regexp(t, `^plumbline \S+\n$`, s.plumbline(0, "version"))
	s.says(s.plumbline(0, "drift --help"), "Examples:")
	s.says(s.plumbline(0, "completion bash"), "complete ")
	s.says(s.plumbline(0, "__complete drift --output m"), "markdown")
	s.says(s.plumbline(1, "drift --output=yaml"), "must be text, json or markdown")
	s.says(s.plumbline(1, "drift --stack=a --state=b"), "not both")
	contexts := s.write("contexts", "contexts: [{name: staging, context: {}}]")
	s.says(s.plumbline(0, "__complete drift --kubeconfig "+contexts+" --context s"), "staging\n")
}

func TestTheCommandDoesNotCallAnEncryptedReleaseClean(t *testing.T) {
	s := newStack(t)
	s.release(", name: app")
	s.up()
	s.kubectl("set image deploy/web web=web:2 --field-manager=dashboard")
	s.plumbline(2, "drift")
	s.plumbline(2, "drift --state=-")
}

func TestTheCommandSeesAnUpgradeToOtherDefaults(t *testing.T) {
	s := newStack(t)
	s.chart("app", "settings.yaml", configMap("settings", "key: {{ .Values.key }}"))
	s.write("app/values.yaml", "key: ours\n")
	s.declare(composite("helm.sh/v3:Release", "app", "name: app, chart: ./app", ""))
	s.up()
	s.write("app/values.yaml", "key: theirs\n")
	s.helm("upgrade app ./app")
	s.write("app/values.yaml", "key: ours\n")
	s.plans(upgraded)
	s.plumbline(2, "drift")
}

func TestTheCommandHasColourAndProgressOnlyOnATerminal(t *testing.T) {
	s := newStack(t)
	s.declare(configMap("settings", "foo: bar"))
	s.up()
	s.kubectl("delete cm/settings")
	onTerminal := func(noColour string) string {
		command := s.with("TERM=xterm", "NO_COLOR="+noColour).command(bed.Command(), "drift")
		terminal, err := pty.Start(command)
		require.NoError(t, err)
		defer terminal.Close()
		shown, _ := io.ReadAll(terminal) // a terminal ends with an error
		require.ErrorContains(t, command.Wait(), "exit status 2")
		return string(shown)
	}
	const colour, progress = `\x1b\[[0-9;]+m`, "checked 1 of 1 resources"
	require.Regexp(t, progress+"(?s:.*)"+colour, onTerminal(""))
	plain := onTerminal("1")
	require.Contains(t, plain, "deleted")
	require.NotRegexp(t, colour, plain)
	require.NotRegexp(t, `\x1b|`+progress, s.plumbline(2, "drift"))
}
