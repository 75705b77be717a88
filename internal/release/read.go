package release

import (
	"context"
	"errors"
	"fmt"
	"time"

	helmstatus "helm.sh/helm/v4/pkg/release/common"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/plumbline-dev/plumbline/internal/cluster"
	"github.com/plumbline-dev/plumbline/internal/ready"
	"github.com/plumbline-dev/plumbline/internal/resource"
	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Read refreshes a release's status, or imports one.
func (m *Manager) Read(ctx context.Context, s resource.Subject, stored resource.Stored) (resource.Result, error) {
	r, err := decode(stored)
	if err != nil {
		return resource.Result{}, err
	}
	c := m.begin(ctx, s, r.spec, resource.Action{Preview: true})
	defer c.end()
	if err = c.open(r.spec); err == nil {
		_, err = c.guard(r)
	}
	switch unreachable := cluster.IsUnreachable(err) && !r.isNew(); {
	case unreachable && m.Objects.DeleteUnreachable:
		resource.WarnDropped(s.Log, r.spec)
		return resource.Result{}, nil
	case unreachable && m.Objects.SkipUpdateUnreachable:
		return resource.Result{ID: stored.ID, Outputs: stored.Outputs}, nil
	case err != nil || !c.history.installed():
		return resource.Result{}, err
	case r.isNew():
		return c.importRelease(r)
	}
	m.justRead.Store(s.URN, true)
	var failure error
	if r.Unfinished != "" {
		failure = errors.New(r.Unfinished)
	}
	return c.outcome(r, c.history.last(), failure)
}

func (c *call) importRelease(r record) (resource.Result, error) {
	last := c.history.last()
	source := c.Charts.Seek(last.Chart.Name(), last.Chart.Metadata.Version)
	inputs := state.Document{Object: tree.Object{
		"name": r.Name, "namespace": r.Namespace, "chart": source.Chart, "version": last.Chart.Metadata.Version,
		"values": tree.Object{}, "timeout": int64(defaultTimeout),
	}}
	if source.Repo != "" {
		inputs.Object["repositoryOpts"] = tree.Object{"repo": source.Repo}
	}
	if last.Config != nil {
		inputs.Object["values"] = last.Config
	}
	// Nobody has said which values are secret, but those that end up in a Secret are.
	objects, err := c.objectsOf(r.spec, last)
	if err != nil {
		return resource.Result{}, err
	}
	var documents []state.Document
	for _, o := range objects {
		documents = append(documents, o.Document)
	}
	redactor := state.NewRedactor(state.Document{}, documents...)
	tree.Leaves(last.Config, tree.Fields("values"), func(path tree.Path, leaf any) {
		text, _ := leaf.(string)
		if redactor.Finds(text) || len(text) >= 8 && redactor.Holds(text) {
			inputs.Secrets = append(inputs.Secrets, path)
		}
	})
	if r.spec, err = parse(inputs); err != nil {
		return resource.Result{}, err
	}
	r.adopt(last)
	result, err := c.outcome(r, last, nil)
	result.Inputs = &r.inputs
	return result, err
}

// Delete uninstalls a release.
func (m *Manager) Delete(ctx context.Context, s resource.Subject, stored resource.Stored, timeout time.Duration) error {
	r, err := decode(stored)
	if err != nil {
		return err
	}
	c := m.begin(ctx, s, r.spec, resource.Action{Timeout: timeout})
	defer c.end()
	proven := false
	if err = c.open(r.spec); err == nil {
		proven, err = c.guard(r)
	}
	switch {
	case cluster.IsUnreachable(err) && m.Objects.DeleteUnreachable:
		resource.WarnDropped(s.Log, r.spec)
		return nil
	case err == nil && c.history.last() == nil && !proven:
		s.Log.Warn(fmt.Sprintf("%s is not in this cluster, and state does not say which cluster it was in", r.spec))
		return nil
	case err != nil || c.history.last() == nil:
		return err
	case c.busy(r.spec) != nil:
		return c.busy(r.spec)
	case r.succeeded(c.history.last()):
		s.Log.Warn(fmt.Sprintf("%s was not replaced but upgraded: its successor has the same name, and took it over. To install it anew, set deleteBeforeReplace", r.spec))
		return nil
	}
	if err := c.uninstall(r); err != nil {
		return fmt.Errorf("%w\n%s is not uninstalled", err, r.spec)
	}
	return nil
}

// uninstall removes Helm's records last, so that it can be repeated.
func (c *call) uninstall(r record) error {
	last := c.history.last()
	objects, err := c.sent(r)
	if err != nil {
		return err
	}
	hooks, err := c.hooksOf(r.spec, last, r.NoInstallHooks || !c.history.installed())
	if err != nil {
		return err
	}
	if last.Info.Status != helmstatus.StatusUninstalling {
		if err := RunHooks(c.batch, c.Log, hooks, "pre-delete"); err != nil {
			return err
		}
		last.SetStatus(helmstatus.StatusUninstalling, "Underway")
		if err := c.store.update(c.ctx(), last); err != nil {
			return err
		}
	}
	removed, err := c.remove(r.spec, objects)
	if err == nil && (r.Atomic || !r.SkipAwait && !c.Objects.SkipAwait) {
		err = c.awaitAll(removed, func(schema.GroupKind) ready.Rule { return ready.Gone })
	}
	if err == nil {
		err = RunHooks(c.batch, c.Log, hooks, "post-delete")
	}
	if err != nil {
		return err
	}
	return c.store.remove(c.afterwards(), c.history)
}
