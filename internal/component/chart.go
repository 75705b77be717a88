package component

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/plumbline-dev/plumbline/internal/chart"
	"github.com/plumbline-dev/plumbline/internal/manifest"
	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

type chartInputs struct {
	Chart, Version, Name                       string
	Devel, DependencyUpdate, Verify, PlainHTTP bool
	SkipCrds, IncludeHooks                     bool
	RepositoryOpts                             struct{ Repo, Username, Password string }
	PostRenderer                               struct {
		Command string
		Args    []string
	}
}

func (b Builder) chart(ctx context.Context, req Request, shared common) ([]Child, error) {
	var in chartInputs
	if err := tree.Decode(req.Inputs.Object, &in); err != nil {
		return nil, err
	}
	found, err := b.findChart(ctx, in, req.Inputs.Object)
	if err != nil {
		return nil, err
	}
	request := chart.Request{Name: cmp.Or(in.Name, req.Name), Namespace: shared.Namespace, Warn: req.Warn}
	if request.Values, err = chart.Values(ctx, req.Inputs); err != nil {
		return nil, err
	}
	if in.PostRenderer.Command != "" {
		request.PostRenderer = append([]string{in.PostRenderer.Command}, in.PostRenderer.Args...)
	}
	rendersFiles := b.Objects.Cluster().Offline()
	if !rendersFiles {
		// Otherwise the second run would see the CRDs that the first installed, and render differently.
		request.Cluster, request.InstallsCRDs = b.Objects.Cluster(), !in.SkipCrds
	}
	rendered, err := found.Render(ctx, request)
	if err != nil {
		return nil, err
	}
	objects := rendered.Objects
	if !in.SkipCrds {
		objects = slices.Concat(rendered.CRDs, objects)
	}
	if rendersFiles && in.IncludeHooks {
		objects = append(objects, chart.ObjectsIn(slices.DeleteFunc(rendered.Hooks, chart.Hook.IsTest))...)
	} else {
		b.warnOfHooks(req, rendered.Hooks, b.Hooks && !rendersFiles)
	}
	children, err := b.children(ctx, req, shared, objects)
	if err != nil {
		return nil, err
	}
	for i, o := range objects {
		children[i].Retain = o.Annotation("helm.sh/resource-policy") == "keep"
	}
	if !b.Hooks || rendersFiles {
		return children, nil
	}
	return b.withHooks(ctx, found, request, shared, rendered.Hooks, objects, children)
}

// findChart gives Helm the files that it wants for the inputs that are assets.
func (b Builder) findChart(ctx context.Context, in chartInputs, inputs tree.Object) (chart.Chart, error) {
	if in.Chart == "" {
		return chart.Chart{}, errors.New("chart is required")
	}
	source := chart.Source{
		Chart: in.Chart, Version: in.Version, Repo: in.RepositoryOpts.Repo, Username: in.RepositoryOpts.Username, Password: in.RepositoryOpts.Password,
		Devel: in.Devel, Verify: in.Verify, PlainHTTP: in.PlainHTTP, DependencyUpdate: in.DependencyUpdate,
	}
	if home, err := os.UserHomeDir(); err == nil {
		source.Keyring = filepath.Join(home, ".gnupg", "pubring.gpg")
	}
	for name, file := range map[string]*string{
		"keyring": &source.Keyring, "repositoryOpts.caFile": &source.CAFile, "repositoryOpts.certFile": &source.CertFile, "repositoryOpts.keyFile": &source.KeyFile,
	} {
		asset := tree.Get(inputs, strings.Split(name, ".")...)
		if asset == nil {
			continue
		}
		text, err := manifest.ReadAsset(ctx, name, asset)
		if err != nil {
			return chart.Chart{}, err
		}
		scratch, err := os.MkdirTemp("", "plumbline-")
		if err != nil {
			return chart.Chart{}, err
		}
		defer os.RemoveAll(scratch)
		if *file = filepath.Join(scratch, name); os.WriteFile(*file, text.Content, 0o600) != nil {
			return chart.Chart{}, fmt.Errorf("cannot write %s to %s", name, scratch)
		}
	}
	return b.Charts.Get(source)
}

// warnOfHooks names each hook that is left out in some phase.
func (b Builder) warnOfHooks(req Request, hooks []chart.Hook, enabled bool) {
	var lines []string
	for _, hook := range hooks {
		phases := slices.DeleteFunc(hook.Phases(), func(phase string) bool { return enabled && slices.Contains(runPhases, phase) })
		if len(phases) > 0 {
			lines = append(lines, fmt.Sprintf("%s (%s)", hook.Key(), strings.Join(phases, ", ")))
		}
	}
	if len(lines) == 0 || b.Objects.MuteHooks {
		return
	}
	remedy := "Set the provider's enableHelmHooks to run install and upgrade hooks, or use a Release to run all but tests"
	if enabled {
		remedy = "A Chart runs install and upgrade hooks only; a Release also runs those for delete and rollback"
	}
	req.Warn("these hooks are left out:\n  " + strings.Join(lines, "\n  ") + "\n" + remedy)
}

var runPhases = []string{"pre-install", "post-install", "pre-upgrade", "post-upgrade"}

// withHooks puts a resource before the chart's objects and one after them, which run the hooks.
func (b Builder) withHooks(
	ctx context.Context, found chart.Chart, request chart.Request, shared common, installing []chart.Hook, objects []manifest.Object, children []Child,
) ([]Child, error) {
	// A template may have a hook only while upgrading.
	request.IsUpgrade, request.Warn = true, func(string) {}
	upgrading, err := found.Render(ctx, request)
	if err != nil {
		upgrading.Hooks = installing // some charts refuse to upgrade before their install has run
	}
	if _, err := b.fillNamespaces(ctx, slices.Concat(objects, chart.ObjectsIn(installing), chart.ObjectsIn(upgrading.Hooks)), shared.Namespace); err != nil {
		return nil, err
	}
	revision := chart.Fingerprint(found.Digest, request.Name, request.Namespace, request.Values.Object, request.PostRenderer)
	side := func(when string) Child {
		inputs := state.Document{Object: tree.Object{"when": when, "revision": revision}}
		if len(request.Values.Secrets) > 0 {
			inputs.Secrets = append(inputs.Secrets, tree.Fields("revision")) // a short secret could be guessed from it
		}
		for event, hooks := range map[string][]chart.Hook{"install": installing, "upgrade": upgrading.Hooks} {
			list := []any{}
			for i, hook := range chart.InPhase(hooks, when+"-"+event) {
				list, inputs.Secrets = append(list, hook.Object.Object), append(inputs.Secrets, hook.Secrets.Under(tree.Fields(event).Index(i))...)
			}
			inputs.Object[event] = list
		}
		return Child{Type: HooksType, Name: shared.childName(when + "-hooks"), Inputs: inputs}
	}
	// They are there even without a hook, so that they know an install from an upgrade when the chart gets one.
	before, after, position := side("pre"), side("post"), len(children)
	for i, o := range objects {
		if kind := o.Key().Kind; (kind == manifest.CRD || kind == manifest.Namespace) && len(children[i].Needs) == 0 {
			before.Needs = append(before.Needs, i) // a hook may live in it, or be one of its kind
		} else {
			children[i].Needs = append(children[i].Needs, position)
			if witnesses := tree.List(before.Inputs.Object, "witnesses"); len(witnesses) < mostWitnesses {
				before.Inputs.Object["witnesses"] = append(witnesses, identityOf(o))
			}
		}
		after.Needs = append(after.Needs, i)
	}
	after.Needs, after.Follows = append(after.Needs, position), &position
	return append(children, before, after), nil
}

const mostWitnesses = 10

func identityOf(o manifest.Object) tree.Object {
	return tree.Object{"apiVersion": o.Object["apiVersion"], "kind": o.Object["kind"], "metadata": tree.Object{"name": o.Key().Name, "namespace": o.Key().Namespace}}
}
