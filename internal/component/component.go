// Package component turns the inputs of the YAML, kustomize and Chart components, and of the
// functions behind the older ones, into objects. It does not know Pulumi's protocol.
package component

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/plumbline-dev/plumbline/internal/chart"
	"github.com/plumbline-dev/plumbline/internal/manifest"
	"github.com/plumbline-dev/plumbline/internal/resource"
	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Builder serves one configured provider.
type Builder struct {
	Objects *resource.Manager
	Charts  *chart.Library
	// Hooks makes a Chart run its install and upgrade hooks.
	Hooks bool
}

// Request is one component.
type Request struct {
	Type, Name string
	Inputs     state.Document
	Warn       func(string)
}

// Child is a resource to register under a component.
type Child struct {
	Type, Name string
	Inputs     state.Document
	// Needs are the positions of the children that come first.
	Needs  []int
	Retain bool
	// Follows is the position of a child whose output event is this one's input, or nil.
	Follows *int
}

// common are the inputs that any component may have.
type common struct {
	ResourcePrefix *string
	SkipAwait      bool
	Namespace      string
}

// Build returns a component's children, or manifest.ErrUnknown.
func (b Builder) Build(ctx context.Context, req Request) ([]Child, error) {
	var in common
	if err := tree.Decode(req.Inputs.Object, &in); err != nil {
		return nil, err
	}
	for key, value := range req.Inputs.Object {
		if tree.IsUnknown(value) || key != "objs" && tree.HasUnknown(value) {
			return nil, fmt.Errorf("its input %s is %w", key, manifest.ErrUnknown)
		}
	}
	if in.Namespace == "" {
		in.Namespace, _ = b.Objects.Cluster().DefaultNamespace(ctx)
	}
	in.ResourcePrefix = cmp.Or(in.ResourcePrefix, &req.Name)

	var objects []manifest.Object
	var err error
	switch req.Type {
	case "kubernetes:yaml/v2:ConfigFile":
		objects, err = configFile(ctx, req)
	case "kubernetes:yaml/v2:ConfigGroup":
		objects, err = configGroup(ctx, req)
	case "kubernetes:kustomize/v2:Directory":
		objects, err = directory(req)
	case "kubernetes:helm.sh/v4:Chart":
		return b.chart(ctx, req, in)
	default:
		err = errors.New("there is no such component")
	}
	if err != nil {
		return nil, err
	}
	return b.children(ctx, req, in, objects)
}

func (b Builder) fillNamespaces(ctx context.Context, objects []manifest.Object, namespace string) ([]manifest.Object, error) {
	return manifest.FillNamespaces(objects, namespace, func(kind schema.GroupVersionKind) (bool, bool, error) { return b.Objects.Scope(ctx, kind) })
}

func (b Builder) children(ctx context.Context, req Request, in common, objects []manifest.Object) ([]Child, error) {
	unscoped, err := b.fillNamespaces(ctx, objects, in.Namespace)
	if err != nil {
		return nil, err
	}
	for _, o := range unscoped {
		req.Warn(fmt.Sprintf("%s: the cluster has no kind %s yet, so %s is given no namespace. If it should have one, state it: "+
			"the resource's name depends on it", o.Where(nil), o.Kind().Kind, o.Key()))
	}
	needs, err := manifest.Dependencies(objects)
	if err != nil {
		return nil, err
	}
	var problems []error
	children := make([]Child, len(objects))
	for i, o := range objects {
		// Check would find these too, but not the line.
		for _, problem := range b.Objects.Mistyped(ctx, o.Kind(), o.Object) {
			problems = append(problems, fmt.Errorf("%s: %s: %s", o.Where(problem.Path), o.Key(), problem))
		}
		if in.SkipAwait {
			tree.Fields("metadata", "annotations", "pulumi.com/skipAwait").Set(o.Object, "true")
		}
		token := "kubernetes:" + cmp.Or(o.Kind().Group, "core") + "/" + o.Kind().Version + ":" + o.Kind().Kind
		children[i] = Child{Type: token, Name: in.childName(o.Key().ID()), Inputs: o.Document, Needs: needs[i]}
	}
	return children, errors.Join(problems...)
}

func (in common) childName(name string) string {
	if *in.ResourcePrefix == "" {
		return name
	}
	return *in.ResourcePrefix + ":" + name
}

func configFile(ctx context.Context, req Request) ([]manifest.Object, error) {
	file := tree.String(req.Inputs.Object, "file")
	if file == "" {
		return nil, errors.New("file is required")
	}
	return readFiles(ctx, []string{file}, req.Warn)
}

func readFiles(ctx context.Context, files []string, warn func(string)) ([]manifest.Object, error) {
	var objects []manifest.Object
	for _, file := range files {
		text, err := manifest.Fetch(ctx, file)
		if err != nil {
			return nil, err
		}
		found, err := manifest.Read(text, warn)
		if err != nil {
			return nil, err
		}
		if len(found) == 0 {
			warn(text.Name + " holds no object")
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

func configGroup(ctx context.Context, req Request) ([]manifest.Object, error) {
	var in struct {
		Files []string
		YAML  string
	}
	if err := tree.Decode(req.Inputs.Object, &in); err != nil {
		return nil, err
	}
	var files []string
	for _, pattern := range in.Files {
		matches, err := manifest.Expand(pattern)
		if err != nil {
			return nil, err
		}
		if len(matches) == 0 {
			req.Warn("no file matches " + pattern)
		}
		files = append(files, slices.DeleteFunc(matches, func(match string) bool { return slices.Contains(files, match) })...)
	}
	objects, err := readFiles(ctx, files, req.Warn)
	if err != nil {
		return nil, err
	}
	inline, err := manifest.Read(manifest.Text{Name: "yaml", Content: []byte(in.YAML)}, req.Warn)
	if err != nil {
		return nil, err
	}
	for i := range inline {
		if req.Inputs.Secrets.Touch(tree.Fields("yaml")) {
			inline[i].Conceal()
		}
	}
	objects = append(objects, inline...)
	for i, value := range tree.List(req.Inputs.Object, "objs") {
		path := tree.Fields("objs").Index(i)
		given, err := manifest.Objects(manifest.Given(path.String(), value), req.Inputs.Secrets.Below(path))
		if err != nil {
			return nil, err
		}
		objects = append(objects, given...)
	}
	return objects, nil
}

func directory(req Request) ([]manifest.Object, error) {
	folder := tree.String(req.Inputs.Object, "directory")
	if folder == "" {
		return nil, errors.New("directory is required")
	}
	text, err := manifest.Kustomize(folder, manifest.KustomizeOptions{Unrestricted: true, Helm: true})
	if err != nil {
		return nil, err
	}
	return manifest.Read(text, req.Warn)
}
