package provider

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/plumbline-dev/plumbline/internal/cluster"
	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/resource"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// config is the provider's properties. SDKs send them typed, or as JSON in strings.
type config tree.Object

// environment maps a key to the variable that stands in for it.
var environment = map[string]string{
	"clusterIdentifier":           "PULUMI_K8S_CLUSTER_IDENTIFIER",
	"deleteUnreachable":           "PULUMI_K8S_DELETE_UNREACHABLE",
	"driftPolicy":                 "PULUMI_K8S_DRIFT_POLICY",
	"enableConfigMapMutable":      "PULUMI_K8S_ENABLE_CONFIGMAP_MUTABLE",
	"enablePatchForce":            "PULUMI_K8S_ENABLE_PATCH_FORCE",
	"enableSecretMutable":         "PULUMI_K8S_ENABLE_SECRET_MUTABLE",
	"enableServerSideApply":       "PULUMI_K8S_ENABLE_SERVER_SIDE_APPLY",
	"enableHelmHooks":             "PULUMI_K8S_ENABLE_HELM_HOOKS",
	"suppressHelmHookWarnings":    "PULUMI_K8S_SUPPRESS_HELM_HOOK_WARNINGS",
	"fieldValidation":             "PULUMI_K8S_FIELD_VALIDATION",
	"kubeClientSettings.burst":    "PULUMI_K8S_CLIENT_BURST",
	"kubeClientSettings.qps":      "PULUMI_K8S_CLIENT_QPS",
	"kubeClientSettings.timeout":  "PULUMI_K8S_CLIENT_TIMEOUT",
	"skipAwait":                   "PULUMI_K8S_SKIP_AWAIT",
	"skipUpdateUnreachable":       "PULUMI_K8S_SKIP_UPDATE_UNREACHABLE",
	"suppressDeprecationWarnings": "PULUMI_K8S_SUPPRESS_DEPRECATION_WARNINGS",
	"upsertExistingObjects":       "PULUMI_K8S_UPSERT_EXISTING_OBJECTS",

	"helmReleaseSettings.driver":               "PULUMI_K8S_HELM_DRIVER",
	"helmReleaseSettings.pluginsPath":          "PULUMI_K8S_HELM_PLUGINS_PATH",
	"helmReleaseSettings.registryConfigPath":   "PULUMI_K8S_HELM_REGISTRY_CONFIG_PATH",
	"helmReleaseSettings.repositoryCache":      "PULUMI_K8S_HELM_REPOSITORY_CACHE",
	"helmReleaseSettings.repositoryConfigPath": "PULUMI_K8S_HELM_REPOSITORY_CONFIG_PATH",
}

// given returns a key's value as text, whichever way it came. A dotted key is a field of an object.
func (c config) given(key string) string {
	name, field, nested := strings.Cut(key, ".")
	value := c[name]
	if nested {
		if text, isText := value.(string); isText {
			_ = kjson.Unmarshal([]byte(text), &value) // settings reports what is not JSON
		}
		value = tree.Get(value, field)
	}
	switch value := value.(type) {
	case nil, tree.Unknown:
		return ""
	case string:
		return value
	}
	text, _ := json.Marshal(value)
	return string(text)
}

// canonical is given, with JSON in one spelling.
func (c config) canonical(key string) string {
	var object tree.Object
	if json.Unmarshal([]byte(c.given(key)), &object) == nil {
		return config{key: object}.given(key)
	}
	return c.given(key)
}

func (c config) text(key string) string { return cmp.Or(c.given(key), os.Getenv(environment[key])) }

func (c config) enabled(key string) bool { return c.text(key) == "true" }

// problem is a key whose value cannot be used.
type problem struct{ key, text string }

func (p problem) Error() string {
	if variable := environment[p.key]; variable != "" {
		return fmt.Sprintf("%s (or %s) %s", p.key, variable, p.text)
	}
	return p.key + " " + p.text
}

func (c config) problems() []problem {
	var found []problem
	if _, err := resource.ParseDriftPolicy(c.text("driftPolicy")); err != nil {
		found = append(found, problem{"driftPolicy", err.Error()})
	}
	if mode := strings.ToLower(c.text("fieldValidation")); mode != "" && mode != "warn" && mode != "strict" {
		found = append(found, problem{"fieldValidation", fmt.Sprintf("must be warn or strict, not %q", mode)})
	}
	if text := c.given("kubeClientSettings"); text != "" && json.Unmarshal([]byte(text), new(tree.Object)) != nil {
		found = append(found, problem{"kubeClientSettings", "must be an object with burst, qps or timeout"})
	}
	for _, key := range []string{"kubeClientSettings.burst", "kubeClientSettings.qps", "kubeClientSettings.timeout"} {
		if _, err := strconv.ParseFloat(cmp.Or(c.text(key), "0"), 64); err != nil {
			found = append(found, problem{key, fmt.Sprintf("must be a number, not %q", c.text(key))})
		}
	}
	return found
}

// validate joins the problems into one error.
func (c config) validate() error {
	var all []error
	for _, p := range c.problems() {
		all = append(all, p)
	}
	return errors.Join(all...)
}

func (c config) renders() bool { return c.has("renderYamlToDirectory") }

// has counts an unknown value as given.
func (c config) has(key string) bool { return c.given(key) != "" || tree.IsUnknown(c[key]) }

// contradictions are checked only when the program gives the config, so that they never keep a
// provider in state from being loaded.
func (c config) contradictions(isDefault bool) []problem {
	var found []problem
	if c.enabled("strictMode") && isDefault {
		return []problem{{"strictMode", "forbids the default provider; give each resource an explicit one"}}
	}
	for _, key := range []string{"kubeconfig", "context"} {
		if c.enabled("strictMode") && !c.has(key) {
			found = append(found, problem{key, "is required by strictMode"})
		}
	}
	for _, key := range []string{"kubeconfig", "context", "cluster"} {
		// The SDKs fill in kubeconfig from the environment.
		if c.renders() && c.has(key) && (key != "kubeconfig" || c.given(key) != os.Getenv("KUBECONFIG")) {
			found = append(found, problem{key, "cannot be set together with renderYamlToDirectory, which uses no cluster"})
		}
	}
	if c.enabled("alwaysRender") && !c.renders() {
		found = append(found, problem{"alwaysRender", "needs renderYamlToDirectory"})
	}
	return found
}

func (c config) number(key string) float64 {
	number, _ := strconv.ParseFloat(c.text(key), 64)
	return number
}

// kubeconfig also takes an array of paths.
func (c config) kubeconfig() string {
	var paths []string
	if json.Unmarshal([]byte(c.text("kubeconfig")), &paths) == nil {
		return strings.Join(paths, string(filepath.ListSeparator))
	}
	return c.text("kubeconfig")
}

func (c config) cluster(version string) cluster.Config {
	out := cluster.Config{
		Kubeconfig: c.kubeconfig(), Context: c.text("context"), Cluster: c.text("cluster"),
		Namespace: c.text("namespace"), Identifier: c.text("clusterIdentifier"), Offline: c.renders(),
		QPS: c.number("kubeClientSettings.qps"), Burst: int(c.number("kubeClientSettings.burst")),
		Timeout:   time.Duration(c.number("kubeClientSettings.timeout") * float64(time.Second)),
		UserAgent: "pulumi-kubernetes/" + version,
	}
	if cache, err := os.UserCacheDir(); err == nil {
		out.CacheDir = filepath.Join(cache, "plumbline", "openapi")
	}
	return out
}

func (c config) settings(providerID string) resource.Settings {
	policy, _ := resource.ParseDriftPolicy(c.text("driftPolicy"))
	return resource.Settings{
		ProviderID:            providerID,
		ClientSide:            cmp.Or(c.text("enableServerSideApply"), "true") != "true",
		Force:                 c.enabled("enablePatchForce"),
		ConfigMapMutable:      c.enabled("enableConfigMapMutable"),
		SecretMutable:         c.enabled("enableSecretMutable"),
		DriftPolicy:           cmp.Or(policy, plan.Repair),
		StrictFields:          strings.EqualFold(c.text("fieldValidation"), "strict") || c.enabled("rejectUnknownResources"),
		ManagedBy:             cmp.Or(os.Getenv("PULUMI_KUBERNETES_MANAGED_BY_LABEL"), "pulumi"),
		Upsert:                c.enabled("upsertExistingObjects"),
		SkipAwait:             c.enabled("skipAwait"),
		AwaitAll:              os.Getenv("PULUMI_K8S_AWAIT_ALL") == "true",
		DeleteUnreachable:     c.enabled("deleteUnreachable"),
		SkipUpdateUnreachable: c.enabled("skipUpdateUnreachable") && !c.renders(),
		MuteHooks:             c.enabled("suppressHelmHookWarnings"),
		MuteDeprecations:      c.enabled("suppressDeprecationWarnings"),
	}
}
