package cluster

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	_ "k8s.io/client-go/plugin/pkg/client/auth" // the oidc auth-provider
)

// Config says which cluster to talk to, and how.
type Config struct {
	// Kubeconfig is a path, a list of paths, or the YAML or JSON itself. Empty means the ambient one.
	Kubeconfig       string
	Context, Cluster string
	Namespace        string
	Identifier       string
	// Offline takes only the default namespace from the kubeconfig, and makes no request.
	Offline bool

	// Without QPS there is no limit on the client; the server's flow control sets the pace.
	QPS     float64
	Burst   int
	Timeout time.Duration

	UserAgent string
	CacheDir  string // for OpenAPI documents; empty means none
}

// loaded is a kubeconfig, resolved.
type loaded struct {
	rest      *rest.Config
	namespace string
}

func (c Config) load() (loaded, error) {
	client, err := c.clientConfig()
	if err != nil {
		return loaded{}, err
	}
	config, err := client.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return loaded{}, errors.New("it names no cluster; set the provider's kubeconfig or context, or KUBECONFIG")
	}
	if err != nil {
		return loaded{}, err
	}
	namespace, _, err := client.Namespace()
	if err != nil {
		return loaded{}, err
	}

	config.QPS, config.Burst, config.Timeout, config.UserAgent = -1, c.Burst, c.Timeout, c.UserAgent
	if c.QPS > 0 || c.Burst > 0 {
		config.QPS, config.Burst = float32(orDefault(c.QPS, 50)), orDefault(c.Burst, 120)
	}
	return loaded{config, namespace}, nil
}

func orDefault[N int | float64](n, fallback N) N {
	if n > 0 {
		return n
	}
	return fallback
}

// kubeconfigText tells a kubeconfig from a path to one.
var kubeconfigText = regexp.MustCompile(`^\s*\{|\S\s*\n\s*\S|: `)

// clientConfig never falls back from a kubeconfig that was given to the ambient or in-cluster one.
func (c Config) clientConfig() (clientcmd.ClientConfig, error) {
	overrides := &clientcmd.ConfigOverrides{CurrentContext: c.Context, Context: clientcmdapi.Context{Cluster: c.Cluster}}
	if c.Kubeconfig == "" {
		rules := clientcmd.NewDefaultClientConfigLoadingRules()
		rules.MigrationRules = nil // they would move files in the user's home
		return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides), nil
	}
	var config *clientcmdapi.Config
	var err error
	if kubeconfigText.MatchString(c.Kubeconfig) {
		config, err = clientcmd.Load([]byte(c.Kubeconfig))
		err = withoutContent(err)
	} else {
		config, err = loadPaths(strings.TrimSpace(c.Kubeconfig))
	}
	if err != nil {
		return nil, err
	}
	return clientcmd.NewNonInteractiveClientConfig(*config, c.Context, overrides, nil), nil
}

var yamlLine = regexp.MustCompile(`yaml: (line \d+)`)

// withoutContent replaces a parser's error, which may quote credentials.
func withoutContent(err error) error {
	if err == nil {
		return nil
	}
	if line := yamlLine.FindStringSubmatch(err.Error()); line != nil {
		return fmt.Errorf("it is not valid YAML at %s", line[1])
	}
	return errors.New("it is not a kubeconfig in YAML or JSON, with kind: Config")
}

// longestPath is well below the length of any kubeconfig that was encoded by mistake.
const longestPath = 200

func loadPaths(list string) (*clientcmdapi.Config, error) {
	var paths []string
	for _, path := range filepath.SplitList(list) {
		if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/") || strings.HasPrefix(path, `~\`)) {
			path = filepath.Join(home, path[1:])
		}
		if _, err := os.Stat(path); err == nil {
			paths = append(paths, path)
		}
	}
	switch {
	case len(paths) == 0 && len(list) > longestPath:
		return nil, errors.New("it is neither YAML nor the path of a file; if it is base64, decode it")
	case len(paths) == 0:
		return nil, fmt.Errorf("there is no file %s", list)
	}
	return (&clientcmd.ClientConfigLoadingRules{Precedence: paths}).Load()
}

// caDigest identifies the first certificate that the client trusts, or is "" if it trusts the system's.
func caDigest(config *rest.Config) string {
	bundle := config.CAData
	if len(bundle) == 0 && config.CAFile != "" {
		bundle, _ = os.ReadFile(config.CAFile) // the transport reports a failure
	}
	block, _ := pem.Decode(bundle)
	if block == nil {
		return ""
	}
	sum := sha256.Sum256(block.Bytes)
	return hex.EncodeToString(sum[:8])
}

// Contexts returns the names of the kubeconfig's contexts, sorted.
func (c Config) Contexts() []string {
	client, err := c.clientConfig()
	if err != nil {
		return nil
	}
	raw, _ := client.RawConfig()
	return slices.Sorted(maps.Keys(raw.Contexts))
}
