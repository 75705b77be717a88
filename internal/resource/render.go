package resource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/yaml"
	yamlout "sigs.k8s.io/yaml"

	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Renderer is the Lifecycle that writes manifests into a folder. It checks and plans as its
// Manager does without a cluster.
type Renderer struct {
	*Manager
	Dir    string
	Always bool

	written sync.Map // the files of this run
}

// Check also requires what a file's name is made from.
func (r *Renderer) Check(ctx context.Context, req CheckRequest) (state.Document, []string, error) {
	checked, failures, err := r.Manager.Check(ctx, req)
	a := addressOf(req.Subject, checked.Object)
	switch {
	case err != nil || len(failures) > 0 || tree.IsUnknown(checked.Object["metadata"]):
	case tree.IsZero(namePath.In(checked.Object)):
		failures = []string{fmt.Sprintf("%s: metadata.generateName needs a cluster; with renderYamlToDirectory, give a name or leave it out", a)}
	case strings.ContainsAny(a.kind.Kind+a.namespace+a.name, `/\`):
		failures = []string{fmt.Sprintf("%s: its kind, namespace and name may not hold a slash", a)}
	}
	return checked, failures, err
}

func (r *Renderer) file(a address) string {
	folder := "1-manifest"
	if a.kind.GroupKind() == crdKind {
		folder = "0-crd"
	}
	version := strings.NewReplacer("/", "_", ":", "_").Replace(a.kind.GroupVersion().String())
	return filepath.Join(r.Dir, folder, strings.Join([]string{version, strings.ToLower(a.kind.Kind), cmp.Or(a.namespace, "default"), a.name}, "-")+".yaml")
}

// Diff counts a file that is missing or was edited as drift.
func (r *Renderer) Diff(ctx context.Context, req ChangeRequest) (Difference, error) {
	e, err := load(req.Subject, req.Stored, req.News, req.Ignore)
	if err != nil {
		return Difference{}, err
	}
	t := r.shapeOf(ctx, e.kind)
	e.record.Receipt = &plan.Receipt{}
	p := r.plan(ctx, e, t)
	difference := e.difference(p)
	if !difference.Changes && !r.Always {
		var onDisk tree.Object
		text, err := os.ReadFile(r.file(e.address))
		if err != nil || yaml.Unmarshal(text, &onDisk) != nil || !t.Equal(t.Canonical(onDisk), t.Canonical(p.Declared)) {
			difference.Changes = true
			e.Log.Warn(fmt.Sprintf("drift in %s\n  %s is missing or was edited; it will be written again", e.address, r.file(e.address)))
		}
	}
	difference.Changes = difference.Changes || r.Always
	return difference, nil
}

// Create writes the object's file.
func (r *Renderer) Create(_ context.Context, s Subject, inputs state.Document, action Action) (Result, error) {
	inputs = inputs.Dashed()
	a := addressOf(s, inputs.Object)
	record := state.Record{Sent: inputs, InitialAPIVersion: a.kind.GroupVersion().String(), FieldManager: r.origin(s).NewManager()}
	return r.write(s, record, action)
}

// Update writes the file again. Its name changes with the apiVersion.
func (r *Renderer) Update(ctx context.Context, req ChangeRequest, action Action) (Result, error) {
	e, err := load(req.Subject, req.Stored, req.News, req.Ignore)
	if err != nil {
		return Result{}, err
	}
	record := e.record
	record.Sent = e.declared
	result, err := r.write(req.Subject, record, action)
	if err == nil && !action.Preview {
		err = r.Delete(ctx, req.Subject, req.Stored, 0)
	}
	if err != nil {
		return Result{}, err
	}
	return result, nil
}

func (r *Renderer) write(s Subject, record state.Record, action Action) (Result, error) {
	a := addressOf(s, record.Sent.Object)
	record.Object = record.Sent
	exposed := false
	tree.Leaves(record.Sent.Object, nil, func(path tree.Path, _ any) { exposed = exposed || record.Sent.Secrets.Cover(path) })
	if exposed {
		s.Log.Warn(fmt.Sprintf("%s holds a secret, which %s has in the clear", a, r.file(a)))
	}
	if action.Preview {
		return Result{Outputs: record.Encode(s.Redactor)}, nil
	}
	text, err := yamlout.Marshal(record.Sent.Object)
	if err == nil {
		r.written.Store(r.file(a), true)
		err = cmp.Or(os.MkdirAll(filepath.Dir(r.file(a)), 0o700), os.WriteFile(r.file(a), text, 0o600))
	}
	if err != nil {
		return Result{}, fmt.Errorf("cannot render %s: %w; check renderYamlToDirectory", a, err)
	}
	return Result{ID: a.id(), Outputs: record.Encode(s.Redactor)}, nil
}

// Read returns state as it is.
func (r *Renderer) Read(_ context.Context, s Subject, stored Stored) (Result, error) {
	if stored.Outputs.Object["__inputs"] == nil {
		return Result{}, fmt.Errorf("cannot read %s %s: a provider with renderYamlToDirectory has no cluster; use another for it", s.Kind.Kind, stored.ID)
	}
	return Result{ID: stored.ID, Outputs: stored.Outputs}, nil
}

// Delete removes the file, unless this run has written it for a resource that stays.
func (r *Renderer) Delete(_ context.Context, s Subject, stored Stored, _ time.Duration) error {
	e, err := load(s, stored, state.Document{}, nil)
	if err != nil {
		return err
	}
	if _, kept := r.written.Load(r.file(e.address)); kept {
		return nil
	}
	if err := os.Remove(r.file(e.address)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot delete %s: %w", e.address, err)
	}
	return nil
}
