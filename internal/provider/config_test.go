package provider

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/plumbline-dev/plumbline/internal/cluster"
	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/resource"
	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/testkit"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// isolate leaves no setting and no cluster to fall back to.
func isolate(t *testing.T) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "PULUMI_K") || strings.HasPrefix(name, "KUBERNETES_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "none"))
}

// forms returns a config as the SDKs send it: typed, as JSON in strings, and as secrets.
func forms(fields string) []*structpb.Struct {
	typed, texts := testkit.Object("{"+fields+"}"), tree.Object{}
	var secrets state.Secrets
	for key, value := range typed {
		texts[key], secrets = value, append(secrets, tree.Fields(key))
		if _, isText := value.(string); !isText && !tree.HasUnknown(value) {
			text, _ := json.Marshal(value)
			texts[key] = string(text)
		}
	}
	return []*structpb.Struct{encode(state.Document{Object: typed}), encode(state.Document{Object: texts}), encode(state.Document{Object: texts, Secrets: secrets})}
}

// effect is all that a config decides.
type effect struct {
	resource.Settings
	cluster.Config
}

func effectOf(properties *structpb.Struct) effect {
	c := config(decode(properties).Object)
	return effect{c.settings("id"), c.cluster("1")}
}

func TestEachKeyWorksInEveryFormAndBeatsItsVariable(t *testing.T) {
	isolate(t)
	defaults := effectOf(nil)
	require.Equal(t, resource.Settings{ProviderID: "id", DriftPolicy: plan.Repair, ManagedBy: "pulumi"}, defaults.Settings)
	for _, c := range []struct {
		key, variable, value, other string
		set                         func(*effect)
	}{
		{"enableServerSideApply", "ENABLE_SERVER_SIDE_APPLY", "false", "true", func(e *effect) { e.ClientSide = true }},
		{"enablePatchForce", "ENABLE_PATCH_FORCE", "true", "false", func(e *effect) { e.Force = true }},
		{"enableConfigMapMutable", "ENABLE_CONFIGMAP_MUTABLE", "true", "false", func(e *effect) { e.ConfigMapMutable = true }},
		{"enableSecretMutable", "ENABLE_SECRET_MUTABLE", "true", "false", func(e *effect) { e.SecretMutable = true }},
		{"upsertExistingObjects", "UPSERT_EXISTING_OBJECTS", "true", "false", func(e *effect) { e.Upsert = true }},
		{"skipAwait", "SKIP_AWAIT", "true", "'1'", func(e *effect) { e.SkipAwait = true }}, // only the text true enables
		{"deleteUnreachable", "DELETE_UNREACHABLE", "true", "false", func(e *effect) { e.DeleteUnreachable = true }},
		{"skipUpdateUnreachable", "SKIP_UPDATE_UNREACHABLE", "true", "false", func(e *effect) { e.SkipUpdateUnreachable = true }},
		{"suppressDeprecationWarnings", "SUPPRESS_DEPRECATION_WARNINGS", "true", "false", func(e *effect) { e.MuteDeprecations = true }},
		{"driftPolicy", "DRIFT_POLICY", "warn", "repair", func(e *effect) { e.DriftPolicy = plan.Warn }},
		{"fieldValidation", "FIELD_VALIDATION", "strict", "warn", func(e *effect) { e.StrictFields = true }},
		{"clusterIdentifier", "CLUSTER_IDENTIFIER", "prod", "", func(e *effect) { e.Identifier = "prod" }},
		{"kubeClientSettings.qps", "CLIENT_QPS", "2.5", "0", func(e *effect) { e.QPS = 2.5 }},
		{"kubeClientSettings.burst", "CLIENT_BURST", "7", "0", func(e *effect) { e.Burst = 7 }},
		{"kubeClientSettings.timeout", "CLIENT_TIMEOUT", "30", "0", func(e *effect) { e.Timeout = 30 * time.Second }},
		{"", "AWAIT_ALL", "true", "", func(e *effect) { e.AwaitAll = true }},
		{"rejectUnknownResources", "", "true", "", func(e *effect) { e.StrictFields = true }},
		{"context", "", "dev", "", func(e *effect) { e.Context = "dev" }},
		{"cluster", "", "dev", "", func(e *effect) { e.Cluster = "dev" }},
		{"namespace", "", "shop", "", func(e *effect) { e.Namespace = "shop" }},
		{"renderYamlToDirectory", "", "out", "", func(e *effect) { e.Offline = true }},
		{"kubeconfig", "", "path", "", func(e *effect) { e.Kubeconfig = "path" }},
		{"kubeconfig", "", "[a, b]", "", func(e *effect) { e.Kubeconfig = "a" + string(filepath.ListSeparator) + "b" }},
		{"kubeconfig", "", "{kind: Config}", "", func(e *effect) { e.Kubeconfig = `{"kind":"Config"}` }},
	} {
		t.Run(c.key+" "+c.variable, func(t *testing.T) {
			gives := func(value string, want effect) {
				if c.key == "" || value == "" {
					return
				}
				fields := c.key + ": " + value
				if name, field, nested := strings.Cut(fields, "Settings."); nested {
					fields = name + "Settings: {" + field + "}"
				}
				for _, form := range forms(fields) {
					require.Equal(t, want, effectOf(form), form)
				}
			}
			want := defaults
			c.set(&want)
			gives(c.value, want)
			if c.variable != "" {
				t.Setenv("PULUMI_K8S_"+c.variable, c.value)
				require.Equal(t, want, effectOf(nil))
				gives(c.other, defaults)
			}
		})
	}
}

func TestCheckConfigNamesTheKeysAtFaultAndLeavesInputsAlone(t *testing.T) {
	isolate(t)
	for _, c := range []struct{ name, fields, want string }{
		{"default", "enableDryRun: true, enableReplaceCRD: true", ""},
		{"k8s", "driftPolicy: sometimes, fieldValidation: loose", "driftPolicy fieldValidation"},
		{"k8s", "kubeClientSettings: fast", "kubeClientSettings"},
		{"k8s", "kubeClientSettings: {qps: fast}", "kubeClientSettings.qps"},
		{"k8s", "driftPolicy: UNKNOWN, kubeClientSettings: {qps: UNKNOWN}", ""},
		{"default", "strictMode: true, kubeconfig: a, context: b", "strictMode"},
		{"default_4_34_2", "strictMode: true, kubeconfig: a, context: b", "strictMode"},
		{"default_cluster", "strictMode: true, kubeconfig: UNKNOWN, context: b", ""},
		{"k8s", "strictMode: true", "kubeconfig context"},
		{"k8s", "renderYamlToDirectory: out, kubeconfig: a, context: b, cluster: c", "kubeconfig context cluster"},
		{"k8s", "renderYamlToDirectory: out, kubeconfig: '" + os.Getenv("KUBECONFIG") + "'", ""}, // as the SDKs fill it in
		{"k8s", "alwaysRender: true", "alwaysRender"},
		{"k8s", "alwaysRender: true, renderYamlToDirectory: UNKNOWN", ""},
	} {
		for _, news := range forms(c.fields) {
			response, err := new(Server).CheckConfig(t.Context(), &rpc.CheckRequest{Urn: "urn:pulumi:dev::shop::pulumi:providers:kubernetes::" + c.name, News: news})
			require.NoError(t, err)
			require.Equal(t, news.AsMap(), response.GetInputs().AsMap())
			var keys []string
			for _, failure := range response.GetFailures() {
				keys = append(keys, strings.Fields(failure.GetReason())[0])
			}
			require.Equal(t, c.want, strings.Join(keys, " "), c)
		}
	}
}

func TestConfigureRefusesBadValuesButLoadsAContradictoryProviderFromState(t *testing.T) {
	isolate(t)
	configure := func(args string, variables map[string]string) error {
		_, err := new(Server).Configure(t.Context(), &rpc.ConfigureRequest{Args: forms(args)[0], Variables: variables})
		return err
	}
	bad := map[string]string{"kubernetes:config:driftPolicy": "sometimes"}
	require.ErrorContains(t, configure("", bad), "driftPolicy")
	require.NoError(t, configure("driftPolicy: warn", bad))
	require.NoError(t, configure("strictMode: true, alwaysRender: true", nil))
	t.Setenv("PULUMI_K8S_CLIENT_BURST", "lots")
	require.ErrorContains(t, configure("", nil), "PULUMI_K8S_CLIENT_BURST")
}

// kubeconfigOf starts a cluster whose kube-system has the given UID.
func kubeconfigOf(t *testing.T, uid string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"metadata": {"uid": %q}}`, uid)
	}))
	t.Cleanup(server.Close)
	return fmt.Sprintf(`kubeconfig: {current-context: c, clusters: [{name: c, cluster: {server: '%s'}}],
		contexts: [{name: c, context: {cluster: c, user: u}}], users: [{name: u, user: {token: old}}]}`, server.URL)
}

func TestOnlyAMoveToAnotherClusterReplacesAProvider(t *testing.T) {
	isolate(t)
	first, alias, second := kubeconfigOf(t, "one"), kubeconfigOf(t, "one"), kubeconfigOf(t, "two")
	for _, c := range []struct{ olds, news, diffs, replaces string }{
		{"skipAwait: true, kubeClientSettings: {qps: 5}", "skipAwait: true, kubeClientSettings: {qps: 5}, __internal: {}", "", ""},
		{"namespace: a, skipAwait: true", "namespace: b", "namespace skipAwait", ""},
		{"", "namespace: UNKNOWN", "namespace", ""},
		{"context: a", "context: b", "context", ""}, // of the ambient kubeconfig
		{"", first, "kubeconfig", ""},
		{first, strings.Replace(first, "old", "new", 1), "kubeconfig", ""},
		{first, alias, "kubeconfig", ""},
		{first, second, "kubeconfig", "kubeconfig"},
		{first, "kubeconfig: UNKNOWN", "kubeconfig", "kubeconfig"},
		{first, first + ", context: UNKNOWN", "context", "context"},
		{"", "renderYamlToDirectory: out", "renderYamlToDirectory", "renderYamlToDirectory"},
		{"clusterIdentifier: a", "clusterIdentifier: b", "clusterIdentifier", "clusterIdentifier"},
		{"", "clusterIdentifier: a", "clusterIdentifier", ""},
		{"clusterIdentifier: a", "", "clusterIdentifier", ""},
		{"clusterIdentifier: a, " + first, "clusterIdentifier: a, " + second, "kubeconfig", ""},
		{"clusterIdentifier: a", "clusterIdentifier: a, renderYamlToDirectory: out", "renderYamlToDirectory", ""},
	} {
		olds := forms(c.olds)
		for _, news := range forms(c.news) {
			for _, request := range []*rpc.DiffRequest{{OldInputs: olds[0], News: news}, {Olds: olds[1], News: news}} {
				response, err := new(Server).DiffConfig(t.Context(), request)
				require.NoError(t, err)
				require.Equal(t, c.diffs, strings.Join(response.GetDiffs(), " "), c)
				require.Equal(t, c.replaces, strings.Join(response.GetReplaces(), " "), c)
				require.Equal(t, c.diffs != "", response.GetChanges() == rpc.DiffResponse_DIFF_SOME, c)
			}
		}
	}
}

func TestAnotherSpellingOfAnObjectIsNoChange(t *testing.T) {
	isolate(t)
	response, err := new(Server).DiffConfig(t.Context(), &rpc.DiffRequest{
		OldInputs: forms(`kubeClientSettings: '{"qps":5,"burst":7}'`)[0], News: forms("kubeClientSettings: {qps: 5, burst: 7}")[0],
	})
	require.NoError(t, err)
	require.Empty(t, response.GetDiffs())
}
