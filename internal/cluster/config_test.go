package cluster

import (
	"encoding/base64"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

// isolate leaves no real cluster to fall back to, and returns the home directory.
func isolate(t *testing.T) string {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("KUBECONFIG", filepath.Join(home, "ambient"))
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	return home
}

func closedAddress() string {
	server := httptest.NewServer(nil)
	server.Close()
	return server.URL
}

func kubeconfig(server string) string {
	return fmt.Sprintf(`current-context: one
clusters: [{name: one, cluster: {server: '%s'}}, {name: two, cluster: {server: '%[1]s/two'}}]
contexts: [{name: one, context: {cluster: one, user: me, namespace: shop}}, {name: two, context: {cluster: two, user: me}}]
users: [{name: me, user: {token: hunter2}}]`, server)
}

func save(t *testing.T, dir, name, text string) string {
	path := filepath.Join(dir, name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestAKubeconfigIsTextOrPathsOrTheAmbientOne(t *testing.T) {
	home, server := isolate(t), closedAddress()
	text := kubeconfig(server)
	asJSON, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err)
	path, override := save(t, home, "my config", text), save(t, home, "override", "current-context: two")
	save(t, home, "ambient", kubeconfig(server+"/ambient"))
	list := strings.Join([]string{filepath.Join(home, "missing"), override, path}, string(filepath.ListSeparator))
	for config, want := range map[Config]string{
		{Kubeconfig: text}:                 " shop",
		{Kubeconfig: string(asJSON)}:       " shop",
		{Kubeconfig: path}:                 " shop",
		{Kubeconfig: path + "\n"}:          " shop", // as a command's output
		{Kubeconfig: "~/my config"}:        " shop",
		{Kubeconfig: list}:                 "/two default",
		{Kubeconfig: text, Context: "two"}: "/two default",
		{Kubeconfig: text, Cluster: "two"}: "/two shop",
		{}:                                 "/ambient shop",
		{Context: "two"}:                   "/ambient/two default",
	} {
		got, err := config.load()
		require.NoError(t, err, config)
		require.Equal(t, server+want, got.rest.Host+" "+got.namespace, config)
	}
}

func TestABadKubeconfigNeitherFallsBackNorShowsCredentials(t *testing.T) {
	home, text := isolate(t), kubeconfig(closedAddress())
	save(t, home, "ambient", text)
	encoded := base64.StdEncoding.EncodeToString([]byte(text))
	for config, want := range map[Config]string{
		{Kubeconfig: filepath.Join(home, "missing")}: "no file",
		{Kubeconfig: save(t, home, "empty", "")}:     "names no cluster",
		{Kubeconfig: "{}"}:                           "names no cluster",
		{Kubeconfig: text + "\n\t- ]"}:               "line",
		{Kubeconfig: "users: hunter2"}:               "not a kubeconfig",
		{Kubeconfig: encoded}:                        "base64",
		{Kubeconfig: text, Context: "typo"}:          "typo",
		{Kubeconfig: text, Cluster: "typo"}:          "typo",
		{Context: "typo"}:                            "typo",
	} {
		_, err := config.load()
		require.ErrorContains(t, err, want, config)
		require.NotContains(t, err.Error(), "hunter2")
		require.NotContains(t, err.Error(), encoded[:20])
	}
}

func TestTheClientIsLimitedOnlyOnRequest(t *testing.T) {
	isolate(t)
	// client-go takes a negative rate for no limit, and zero for 5.
	for given, want := range map[[2]int][2]int{{0, 0}: {-1, 0}, {5, 0}: {5, 120}, {0, 7}: {50, 7}, {5, 7}: {5, 7}} {
		got, err := Config{Kubeconfig: kubeconfig(closedAddress()), QPS: float64(given[0]), Burst: given[1]}.load()
		require.NoError(t, err)
		require.Equal(t, want, [2]int{int(got.rest.QPS), got.rest.Burst})
	}
}
