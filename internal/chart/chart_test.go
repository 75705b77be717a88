package chart

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"
	"github.com/stretchr/testify/require"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	helmrelease "helm.sh/helm/v4/pkg/release/v1"

	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/testkit"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

type files = map[string]string

func get(t *testing.T, path string) Chart {
	found, err := (&Library{Paths: Paths{RegistryConfig: filepath.Join(t.TempDir(), "none")}}).Get(Source{Chart: path})
	require.NoError(t, err)
	return found
}

func chartOf(t *testing.T, given files) Chart {
	dir, all := t.TempDir(), files{"Chart.yaml": "{apiVersion: v2, name: c, version: 1.0.0}"}
	maps.Copy(all, given)
	for name, content := range all {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return get(t, dir)
}

func render(t *testing.T, template string, req Request) (rendered Rendered, warnings []string, err error) {
	req.Name, req.Namespace, req.Warn = "r", "shop", func(w string) { warnings = append(warnings, w) }
	rendered, err = chartOf(t, files{"templates/t.yaml": template}).Render(t.Context(), req)
	return rendered, warnings, err
}

func document(object string, secrets ...string) state.Document {
	return state.Document{Object: testkit.Object(object), Secrets: testkit.Paths(secrets...)}
}

func asset(text string) string { return fmt.Sprintf("{%q: %q, text: %q}", sig.Key, sig.AssetSig, text) }

const configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n"

func TestValuesMergeInOrderAndKeepTheirSecrecy(t *testing.T) {
	inputs := document(fmt.Sprintf("{valueYamlFiles: [%s, %s], values: {db: {port: 3, gone: null}, token: t, files: [%s]}}",
		asset("db: {host: a, port: 1, gone: x}\nlist: [1, 2]\n---\nflag: on"), asset("\uFEFFdb: {password: p}\r\nlist: [3]"), asset("text")),
		"valueYamlFiles[1]", "values.token")
	before := tree.CloneObject(inputs.Object)
	got, err := Values(t.Context(), inputs)
	require.NoError(t, err)
	require.Equal(t, testkit.Object("{db: {host: a, port: 3, gone: null, password: p}, list: [3], flag: true, token: t, files: [text]}"), got.Object)
	require.ElementsMatch(t, testkit.Paths("db.password", "list[0]", "token"), got.Secrets)
	require.Equal(t, before, inputs.Object)
}

func TestABadValuesFileIsNamed(t *testing.T) {
	for given, want := range map[string]string{
		asset("- a"): "valueYamlFiles[0]:1: values must be a mapping", asset("a:\n\tb: c"): "valueYamlFiles[0]:2: ", "values.yaml": "must be an asset",
	} {
		_, err := Values(t.Context(), document("valueYamlFiles: ["+given+"]"))
		require.ErrorContains(t, err, want)
	}
}

// requireMarked renders a ConfigMap whose field x has something of a secret.
func requireMarked(t *testing.T, secret, x string) state.Secrets {
	t.Helper()
	rendered, _, err := render(t, configMap+"open: {{ .Values.open }}\nx: "+x, Request{Values: document("{open: plain, s: "+secret+"}", "s")})
	require.NoError(t, err)
	o := rendered.Objects[0]
	require.True(t, o.Secrets.Touch(tree.Fields("x")), "x is in the open: %v", o.Object["x"])
	require.False(t, o.Secrets.Touch(testkit.Path("metadata.name")))
	return o.Secrets
}

func TestASecretIsMarkedWhereverATemplatePutsIt(t *testing.T) {
	for _, c := range [][2]string{
		{"hunter2", "{{ .Values.s }}"},
		{"hunter2", "postgres://me:{{ .Values.s }}@db"},
		{"hunter2", "{{ .Values.s | b64enc | b64enc }}"},
		{"hunter2", "{{ .Values.s | sha256sum }}"},
		{"hunter2", "{{ .Values.s | upper | trunc 3 }}"},
		{"hunter2", "[a, {b: {{ .Values.s }} }]"},
		{"hunter2", "{ {{ .Values.s }}: a }"},
		{"aHVudGVyMg==", "{{ .Values.s | b64dec | quote }}"},
		{"4711", "{{ mul .Values.s 2 }}"},
		{"{a: [hunter2]}", "{{ toJson .Values.s | quote }}"},
		{"'!#%&*+'", "{{ .Values.s | b64enc }}"},
	} {
		t.Run(c[1], func(t *testing.T) { require.False(t, requireMarked(t, c[0], c[1]).Touch(tree.Fields("open"))) })
	}
}

func TestAllIsConcealedIfTheChartRefusesAnotherSecret(t *testing.T) {
	secrets := requireMarked(t, "hunter2", `{{ if hasPrefix "hunt" .Values.s }}{{ sha1sum .Values.s }}{{ else }}{{ fail "no" }}{{ end }}`)
	require.True(t, secrets.Cover(tree.Fields("open")))
}

func hook(kind, name, annotations string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: %s\nmetadata:\n  name: %s\n  annotations: {helm.sh/hook: %s}\n", kind, name, annotations)
}

func TestASecretIsMarkedInAHook(t *testing.T) {
	rendered, _, err := render(t, hook("Pod", "a", "pre-install")+"x: {{ sha1sum .Values.s }}", Request{Values: document("s: hunter2", "s")})
	require.NoError(t, err)
	require.ElementsMatch(t, testkit.Paths("x"), rendered.Hooks[0].Secrets)
}

func TestHooksRunByWeightAndThenByName(t *testing.T) {
	rendered, warnings, err := render(t, configMap+hook("Pod", "ten", "pre-install, helm.sh/hook-weight: '10'")+hook("Pod", "two", "pre-install, helm.sh/hook-weight: '2'")+
		hook("Secret", "b", "'post-upgrade, Pre-Install'")+hook("Pod", "a", "pre-install")+hook("Pod", "minus", "pre-install, helm.sh/hook-weight: '-1'")+hook("Pod", "test", "test-success"), Request{})
	require.NoError(t, err)
	require.Empty(t, warnings)
	require.Len(t, rendered.Objects, 1)
	for phase, want := range map[string]string{"pre-install": "minus a b two ten", "post-upgrade": "b", "pre-delete": ""} {
		var names []string
		for _, h := range InPhase(rendered.Hooks, phase) {
			names = append(names, h.Key().Name)
		}
		require.Equal(t, want, strings.Join(names, " "))
	}
	for _, h := range rendered.Hooks {
		require.Equal(t, h.Key().Name == "test", h.IsTest())
	}
}

func TestAHookIsDeletedAsItsPoliciesSay(t *testing.T) {
	const policy = "test, helm.sh/hook-delete-policy: "
	// Before creation, on success, and on failure.
	for template, want := range map[string][3]bool{
		hook("Pod", "a", "test"):                                 {true, false, false},
		hook("Pod", "a", policy+"hook-succeeded"):                {false, true, false},
		hook("Pod", "a", policy+"'hook-failed, hook-succeeded'"): {false, true, true},
		strings.Replace(hook("CustomResourceDefinition", "a", policy+"hook-succeeded"), "v1", "apiextensions.k8s.io/v1", 1): {},
	} {
		rendered, _, err := render(t, template, Request{})
		require.NoError(t, err)
		h := rendered.Hooks[0]
		require.Equal(t, want, [3]bool{h.DeletedOn(helmrelease.HookBeforeHookCreation), h.DeletedOn(helmrelease.HookSucceeded), h.DeletedOn(helmrelease.HookFailed)}, template)
	}
}

func TestAHookWithAnUnknownPhaseIsNamedOnce(t *testing.T) {
	rendered, warnings, err := render(t, hook("Pod", "a", "crd-install")+hook("Pod", "b", "pre-install"), Request{Values: document("s: hunter2", "s")})
	require.NoError(t, err)
	require.Len(t, rendered.Hooks, 1)
	require.Equal(t, []string{"c/templates/t.yaml: the hook Pod a is left out, because Helm does not know the phase crd-install"}, warnings)
}

func TestNoDocumentOfATemplateIsLost(t *testing.T) {
	for _, mark := range []string{"---\n", "...\n", "--- # next\r\n"} {
		rendered, _, err := render(t, configMap+mark+strings.Replace(configMap, "name: a", "name: b", 1), Request{})
		require.NoError(t, err)
		require.Len(t, rendered.Objects, 2, mark)
	}
}

func TestTheDigestFollowsContentOnly(t *testing.T) {
	base := files{"templates/t.yaml": configMap, "values.yaml": "a: 1", "charts/d/Chart.yaml": "{apiVersion: v2, name: d, version: 1.0.0}"}
	original, moved := chartOf(t, base), chartOf(t, base)
	require.NoError(t, os.Chtimes(filepath.Join(moved.Path, "templates", "t.yaml"), time.Unix(1, 0), time.Unix(1, 0)))
	require.Equal(t, original.Digest, get(t, moved.Path).Digest)
	loaded, err := original.load()
	require.NoError(t, err)
	archive, err := chartutil.Save(loaded, t.TempDir())
	require.NoError(t, err)
	require.Equal(t, original.Digest, get(t, archive).Digest)
	for _, name := range []string{"templates/t.yaml", "values.yaml", "values.schema.json", "crds/a.yaml", "charts/d/values.yaml", "charts/d/templates/t.yaml"} {
		changed := maps.Clone(base)
		changed[name] = `{"a": 2}`
		require.NotEqual(t, original.Digest, chartOf(t, changed).Digest, name)
	}
}

func TestAPostRendererChangesTheObjectsOrSaysWhyNot(t *testing.T) {
	rendered, _, err := render(t, configMap, Request{PostRenderer: []string{"sed", "s/name: a/name: b/"}})
	require.NoError(t, err)
	require.Equal(t, "b", rendered.Objects[0].Key().Name)
	for want, command := range map[string][]string{
		"exit status 3\nbroken":           {"sh", "-c", "cat; echo broken >&2; exit 3"},
		"printed no object":               {"true"},
		"this is not a Kubernetes object": {"echo", "done"},
		"missing failed":                  {filepath.Join(t.TempDir(), "missing")},
	} {
		_, _, err := render(t, configMap, Request{PostRenderer: command})
		require.ErrorContains(t, err, want)
	}
}

func TestASecretKeyIsCoveredByItsMapping(t *testing.T) {
	// A mark on the value leaves the key readable in state.
	require.True(t, requireMarked(t, "hunter2", "{ {{ .Values.s }}: a }").Cover(testkit.Path("x")))
}

func TestASecretThatAlteringMissesIsMarked(t *testing.T) {
	for name, c := range map[string][2]string{
		"a key of an empty mapping": {"hunter2", "{ {{ .Values.s }}: {} }"},
		"a key of a null":           {"hunter2", "{ {{ .Values.s }}: null }"},
		"punctuation, hashed":       {"'!#%&*+'", "{{ sha256sum .Values.s }}"},
	} {
		t.Run(name, func(t *testing.T) { requireMarked(t, c[0], c[1]) })
	}
}

func TestAHookInAListIsNotCalledLeftOut(t *testing.T) {
	rendered, warnings, err := render(t, "apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: Pod, metadata: {name: a, annotations: {helm.sh/hook: pre-install}}}", Request{})
	require.NoError(t, err)
	require.False(t, len(rendered.Objects) == 1 && len(warnings) > 0, "it is deployed, yet: %v", warnings)
}

func TestAnUnknownPhaseIsNamedBesideAHookOfTheSameName(t *testing.T) {
	_, warnings, err := render(t, hook("Pod", "a", "pre-instal")+hook("Pod", "a", "pre-upgrade"), Request{})
	require.NoError(t, err)
	require.Len(t, warnings, 1)
}

func TestAPostRendererThatPrintsNoObjectIsRefused(t *testing.T) {
	_, _, err := render(t, configMap, Request{PostRenderer: []string{"echo", "---"}})
	require.ErrorContains(t, err, "delete every object")
}
