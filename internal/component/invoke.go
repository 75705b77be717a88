package component

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/plumbline-dev/plumbline/internal/chart"
	"github.com/plumbline-dev/plumbline/internal/cluster"
	"github.com/plumbline-dev/plumbline/internal/manifest"
	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Invoke serves the components that live in the SDKs. They expand lists and register the objects themselves.
func (b Builder) Invoke(ctx context.Context, token string, args tree.Object, warn func(string)) ([]any, error) {
	switch token {
	case "kubernetes:yaml:decode":
		return b.decode(ctx, manifest.Text{Name: "the YAML", Content: []byte(tree.String(args, "text"))}, tree.String(args, "defaultNamespace"), warn)
	case "kubernetes:kustomize:directory":
		helm, _ := strconv.ParseBool(os.Getenv("PULUMI_K8S_KUSTOMIZE_HELM"))
		text, err := manifest.Kustomize(tree.String(args, "directory"), manifest.KustomizeOptions{Helm: helm})
		if err != nil {
			return nil, err
		}
		return b.decode(ctx, text, "", warn)
	case "kubernetes:helm:template":
		return b.template(ctx, tree.String(args, "jsonOpts"), warn)
	}
	return nil, errors.New("there is no such function")
}

func (b Builder) decode(ctx context.Context, text manifest.Text, namespace string, warn func(string)) ([]any, error) {
	documents, err := manifest.Parse(text, warn)
	if err != nil {
		return nil, err
	}
	var objects []manifest.Object
	for _, document := range documents {
		for _, d := range document.Elements() {
			if tree.String(d.Value, "apiVersion") == "" || tree.String(d.Value, "kind") == "" {
				warn(d.Where(nil) + ": this document has no apiVersion or no kind, and is left out")
				continue
			}
			o := d.Unchecked()
			if problems := b.Objects.Mistyped(ctx, o.Kind(), o.Object); len(problems) > 0 {
				// A transformation in the program may yet mend it.
				warn(fmt.Sprintf("%s: %s: %s", o.Where(problems[0].Path), o.Key(), problems[0]))
			}
			objects = append(objects, o)
		}
	}
	return b.withNamespace(ctx, objects, namespace)
}

// withNamespace takes a kind of unknown scope to be namespaced.
func (b Builder) withNamespace(ctx context.Context, objects []manifest.Object, namespace string) (values []any, err error) {
	if namespace != "" {
		_, err = manifest.FillNamespaces(objects, namespace, func(kind schema.GroupVersionKind) (bool, bool, error) {
			namespaced, known, _ := b.Objects.Scope(ctx, kind) // these functions work without a cluster
			return namespaced || !known, true, nil
		})
	}
	values = []any{}
	for _, o := range objects {
		values = append(values, o.Object)
	}
	return values, err
}

type templateOptions struct {
	Chart, Path, Repo, Version, Namespace string
	Values                                tree.Object

	ReleaseName    string   `json:"release_name"`
	APIVersions    []string `json:"api_versions"`
	KubeVersion    string   `json:"kube_version"`
	SkipCRDs       bool     `json:"skip_crd_rendering"`
	IncludeTests   bool     `json:"include_test_hook_resources"`
	RegistryConfig string   `json:"helm_registry_config"`
	Fetch          struct {
		Repo, Version, Username, Password, Keyring string
		Verify, Devel                              bool

		CAFile   string `json:"ca_file"`
		CertFile string `json:"cert_file"`
		KeyFile  string `json:"key_file"`
	} `json:"fetch_opts"`
}

func (o templateOptions) source() chart.Source {
	if o.Path != "" {
		path, _ := filepath.Abs(filepath.Join(o.Path, o.Chart))
		return chart.Source{Chart: path}
	}
	f := o.Fetch
	source := chart.Source{
		Chart: o.Chart, Version: cmp.Or(o.Version, f.Version), Repo: f.Repo, Username: f.Username, Password: f.Password,
		CAFile: f.CAFile, CertFile: f.CertFile, KeyFile: f.KeyFile, Keyring: f.Keyring, Verify: f.Verify, Devel: f.Devel, RegistryConfig: o.RegistryConfig,
	}
	if o.Repo != "" && f.Repo == "" {
		source.Chart = o.Repo + "/" + o.Chart
	}
	return source
}

func (b Builder) template(ctx context.Context, jsonOpts string, warn func(string)) ([]any, error) {
	var o templateOptions
	if err := json.Unmarshal([]byte(jsonOpts), &o); err != nil {
		return nil, fmt.Errorf("jsonOpts cannot be read: %w", err)
	}
	found, err := b.Charts.Get(o.source())
	if err != nil {
		return nil, err
	}
	request := chart.Request{
		Name: o.ReleaseName, Namespace: cmp.Or(o.Namespace, "default"), Values: state.Document{Object: o.Values},
		KubeVersion: o.KubeVersion, APIVersions: o.APIVersions, Cluster: b.Objects.Cluster(), Warn: warn,
	}
	if _, err := request.Cluster.RESTConfig(ctx); cluster.IsUnreachable(err) {
		if request.Cluster = nil; !b.Objects.Cluster().Offline() {
			warn(fmt.Sprintf("the chart %s is rendered with Helm's default capabilities: %v", found.Metadata.Name, err))
		}
	}
	rendered, err := found.Render(ctx, request)
	if err != nil {
		return nil, err
	}
	if o.SkipCRDs {
		rendered.CRDs = nil
	}
	hooks := slices.DeleteFunc(rendered.Hooks, func(h chart.Hook) bool { return h.IsTest() && !o.IncludeTests })
	return b.withNamespace(ctx, slices.Concat(rendered.CRDs, rendered.Objects, chart.ObjectsIn(hooks)), o.Namespace)
}
