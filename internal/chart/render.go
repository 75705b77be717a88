package chart

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	helmrelease "helm.sh/helm/v4/pkg/release/v1"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"k8s.io/client-go/rest"

	"github.com/plumbline-dev/plumbline/internal/cluster"
	"github.com/plumbline-dev/plumbline/internal/manifest"
	"github.com/plumbline-dev/plumbline/internal/shape"
	"github.com/plumbline-dev/plumbline/internal/state"
)

// Request is everything that a rendering depends on beside the chart.
type Request struct {
	Name, Namespace string
	Revision        int
	IsUpgrade       bool
	Values          state.Document
	// PostRenderer is a command and its arguments.
	PostRenderer  []string
	SubchartNotes bool

	// Cluster supplies the capabilities and serves lookup. If it is nil, Helm's defaults stand in.
	Cluster *cluster.Cluster
	// KubeVersion replaces the cluster's, and APIVersions add to its own.
	KubeVersion string
	APIVersions []string
	// InstallsCRDs counts the chart's own CRDs among the capabilities.
	InstallsCRDs bool

	Warn func(string)
}

// Rendered is a chart's output.
type Rendered struct {
	// Release has the chart, values, manifest, hooks and notes as Helm stores them.
	Release *helmrelease.Release
	CRDs    []manifest.Object // from crds/
	Objects []manifest.Object // in Helm's order of installation
	Hooks   []Hook
}

// Render runs the templates, and marks every field that a secret value has a bearing on.
func (c Chart) Render(ctx context.Context, req Request) (Rendered, error) {
	capabilities, config, err := req.capabilities(ctx)
	if err != nil {
		return Rendered{}, err
	}
	r := renderer{c, req, capabilities, config}
	rendered, err := r.render(ctx)
	if err != nil {
		return Rendered{}, fmt.Errorf("cannot render the chart %s: %w", c.Metadata.Name, err)
	}
	r.markSecrets(ctx, rendered)
	return rendered, nil
}

func (req Request) capabilities(ctx context.Context) (capabilities *common.Capabilities, config *rest.Config, err error) {
	capabilities = common.DefaultCapabilities.Copy()
	version := req.KubeVersion
	if req.Cluster != nil {
		served, err := req.Cluster.Served(ctx)
		if err != nil {
			return nil, nil, fmt.Errorf("cannot render a chart without its cluster's capabilities: %w", err)
		}
		version, capabilities.APIVersions, config = cmp.Or(version, served.Version), served.APIs, served.Config
	}
	capabilities.APIVersions = slices.Concat(capabilities.APIVersions, req.APIVersions)
	if version != "" {
		parsed, err := common.ParseKubeVersion(version)
		if err != nil {
			return nil, nil, fmt.Errorf("%q is not a version of Kubernetes: %w", version, err)
		}
		capabilities.KubeVersion = *parsed
	}
	return capabilities, config, nil
}

type renderer struct {
	Chart
	Request
	capabilities *common.Capabilities
	config       *rest.Config
}

func (r renderer) render(ctx context.Context) (out Rendered, err error) {
	loaded, err := r.load()
	if err != nil {
		return out, err
	}
	if wanted, have := loaded.Metadata.KubeVersion, r.capabilities.KubeVersion.String(); wanted != "" && !chartutil.IsCompatibleRange(wanted, have) {
		return out, fmt.Errorf("it needs Kubernetes %s, and this is %s", wanted, have)
	}
	values := asHelmReads(r.Values.Object)
	if err := chartutil.ProcessDependencies(loaded, values); err != nil {
		return out, err
	}
	out.Release = &helmrelease.Release{Name: r.Name, Namespace: r.Namespace, Version: max(r.Revision, 1), Chart: loaded, Config: values, Info: &helmrelease.Info{}}
	for _, crd := range loaded.CRDObjects() {
		objects, err := manifest.Read(manifest.Text{Name: crd.Filename, Content: crd.File.Data, Generated: true}, r.Warn)
		if err != nil {
			return out, err
		}
		out.CRDs = append(out.CRDs, objects...)
	}

	files, err := r.runTemplates(ctx, out)
	if err != nil {
		return out, err
	}
	out.Release.Info.Notes = r.takeNotes(loaded, files)
	if out.Release.Hooks, out.Release.Manifest, err = r.assemble(ctx, files); err != nil {
		return out, err
	}
	if out.Objects, err = ObjectsOf(out.Release.Manifest, r.Warn); err != nil {
		return out, err
	}
	out.Hooks, err = HooksOf(out.Release.Hooks, r.Warn)
	return out, err
}

func (r renderer) runTemplates(ctx context.Context, out Rendered) (files map[string]string, err error) {
	capabilities := r.capabilities.Copy()
	for _, crd := range out.CRDs {
		if r.InstallsCRDs {
			capabilities.APIVersions = slices.Concat(capabilities.APIVersions, shape.ServedAPIs(crd.Object))
		}
	}
	options := common.ReleaseOptions{Name: r.Name, Namespace: r.Namespace, Revision: out.Release.Version, IsInstall: !r.IsUpgrade, IsUpgrade: r.IsUpgrade}
	scope, err := commonutil.ToRenderValuesWithSchemaValidation(out.Release.Chart, out.Release.Config, options, capabilities, false)
	if err != nil {
		return nil, err
	}
	if r.config == nil {
		return engine.Engine{}.RenderWithContext(ctx, out.Release.Chart, scope)
	}
	err = r.Cluster.Retry(ctx, func(ctx context.Context) (err error) { // a lookup may meet a fault
		files, err = engine.New(r.config).RenderWithContext(ctx, out.Release.Chart, scope)
		return err
	})
	return files, err
}

// takeNotes removes the notes from files.
func (r renderer) takeNotes(loaded *helmchart.Chart, files map[string]string) string {
	var notes []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if strings.HasSuffix(name, "NOTES.txt") {
			if r.SubchartNotes || name == path.Join(loaded.Name(), "templates", "NOTES.txt") {
				notes = append(notes, files[name])
			}
			delete(files, name)
		}
	}
	return strings.Join(notes, "\n")
}

const sourceComment = "---\n# Source: "

// assemble parts the hooks from the manifest. Only the manifest is post-rendered, as in Helm 3, for which the programs were written.
func (r renderer) assemble(ctx context.Context, files map[string]string) ([]*helmrelease.Hook, string, error) {
	for name, content := range files {
		text, err := manifest.Plain([]byte(content)) // Helm's own splitter would lose the documents after a bare "..."
		if err != nil {
			return nil, "", fmt.Errorf("%s: %w", name, err)
		}
		files[name] = string(text)
	}
	hooks, sorted, err := releaseutil.SortManifests(files, nil, releaseutil.InstallOrder)
	if err != nil {
		return nil, "", err
	}
	r.warnOfUnknownHooks(files)
	var text bytes.Buffer
	for _, part := range sorted {
		fmt.Fprintf(&text, "%s%s\n%s\n", sourceComment, part.Name, part.Content)
	}
	if len(r.PostRenderer) == 0 {
		return hooks, text.String(), nil
	}
	command, complaints := exec.CommandContext(ctx, r.PostRenderer[0], r.PostRenderer[1:]...), &strings.Builder{}
	hadInput := text.Len() > 0
	command.Stdin, command.Stderr = &text, complaints
	output, err := command.Output()
	if objects, unreadable := ObjectsOf(string(output), func(string) {}); err == nil && unreadable == nil && hadInput && len(objects) == 0 {
		err = errors.New("it printed no object, which would delete every object")
	}
	if err != nil {
		return nil, "", fmt.Errorf("the post-renderer %s failed: %w\n%s", r.PostRenderer[0], err, complaints)
	}
	return hooks, string(output), nil
}

// ObjectsOf reads a release's manifest. Its messages name the templates.
func ObjectsOf(text string, warn func(string)) ([]manifest.Object, error) {
	var objects []manifest.Object
	for i, part := range strings.Split("\n"+text, "\n"+sourceComment) {
		name := "the manifest"
		if i > 0 {
			name, part, _ = strings.Cut(part, "\n")
		}
		found, err := manifest.Read(rendered(name, part), warn)
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

func rendered(template, content string) manifest.Text {
	return manifest.Text{Name: template + " (rendered)", Content: []byte(content + "\n"), Generated: true}
}
