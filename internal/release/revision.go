package release

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	helmstatus "helm.sh/helm/v4/pkg/release/common"
	helmrelease "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage/driver"

	"github.com/plumbline-dev/plumbline/internal/chart"
	"github.com/plumbline-dev/plumbline/internal/cluster"
	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/resource"
	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// mend repairs drift from the stored manifest: no new render, no hooks and no revision.
func (c *call) mend(old record, next spec, found chart.Chart) (resource.Result, error) {
	if !c.history.installed() {
		return resource.Result{}, fmt.Errorf("%s is uninstalled, and driftPolicy: warn leaves it so; run `pulumi up --refresh` to install it", next)
	}
	ch, err := c.repair(old)
	if err != nil {
		return resource.Result{}, err
	}
	done, err := c.apply(ch)
	if err != nil {
		return resource.Result{}, err
	}
	now, last := old, c.history.last()
	if now.spec = next; old.is(last) || matches(last, next, found) {
		now.adopt(last)
		now.Digest, now.members = found.Digest, done.members
		now.members.Note(valuesKey, nil, old.members[valuesKey].SecretPaths())
	}
	if old.Mending {
		done.written = done.all
	}
	err = c.await(next, done.written)
	now.Mending = err != nil
	return c.outcome(now, last, err)
}

// outcome is the state after an operation, which is recorded whether or not it succeeded.
func (c *call) outcome(r record, last *helmrelease.Release, failure error) (resource.Result, error) {
	if r.Unfinished = ""; failure != nil {
		r.Unfinished = c.Redactor.Redact(strings.ReplaceAll(failure.Error(), "\n", "; "))
	}
	r.Cluster = c.Objects.Cluster().Identity(c.afterwards()).Or(r.Cluster)
	objects, _ := c.objectsOf(r.spec, last) // only resourceNames depends on it
	return r.result(last, objects), failure
}

// afterwards is for recording an outcome, which neither the timeout nor Cancel may prevent.
func (c *call) afterwards() context.Context {
	return cluster.WithPatience(context.WithoutCancel(c.ctx()), cluster.Patience{Limit: cluster.PlanningPatience})
}

// revise installs or upgrades.
func (c *call) revise(old record, next spec, found chart.Chart, rendered chart.Rendered, ch change) (resource.Result, error) {
	verb, pending, noHooks := "install", helmstatus.StatusPendingInstall, next.NoInstallHooks
	good := c.history.deployed()
	if good != nil {
		verb, pending, noHooks = "upgrade", helmstatus.StatusPendingUpgrade, next.NoUpgradeHooks
	}
	revision, secretValues := rendered.Release, c.valuesFor(old, next).Secrets
	if revision.Labels = map[string]string{}; len(secretValues) > 0 {
		revision.Labels[secretsLabel] = "true"
	}
	err := c.prepare(next, rendered)
	if err == nil {
		err = c.record(revision, pending, old.isNew())
	}
	if err != nil {
		return resource.Result{}, fmt.Errorf("cannot %s %s: %w", verb, next, err)
	}
	if noHooks {
		rendered.Hooks = nil
	}
	for i := range ch.members {
		if ch.members[i].Renew = true; next.ForceUpdate {
			ch.members[i].Policy = plan.Strict
		}
	}

	done, err := c.roll(next, verb, rendered.Hooks, ch)
	if err = c.conclude(next, revision, verb, err); err == nil {
		now := record{next, receipt{Cluster: old.Cluster, Digest: found.Digest}, done.members}
		now.adopt(revision)
		now.members.Note(valuesKey, nil, secretValues)
		return c.outcome(now, revision, nil)
	}

	// The old inputs stay, so that the official provider would try again too.
	failed := old
	failed.adopt(revision)
	failed.Mending = false
	err = fmt.Errorf("%w\nRevision %d of %s has failed", err, revision.Version, next)
	if c.batch.Interrupted() || !next.Atomic && !next.CleanupOnFail {
		return c.outcome(failed, revision, err)
	}
	c.boundedWhole = false // undoing must not fail because the time is up
	c.nextStep(next)
	switch {
	case next.Atomic && good == nil:
		if undo := c.uninstall(failed); undo != nil {
			return c.outcome(failed, revision, fmt.Errorf("%w, and could not be uninstalled: %w", err, undo))
		}
		return resource.Result{}, fmt.Errorf("%w, and was uninstalled because atomic is set", err)
	case next.Atomic:
		if undo := c.rollBack(failed, good, noHooks); undo != nil {
			return c.outcome(failed, c.history.last(), fmt.Errorf("%w, and so has its rollback: %w", err, undo))
		}
		failed.adopt(c.history.last())
		return c.outcome(failed, c.history.last(), fmt.Errorf("%w, and was rolled back because atomic is set", err))
	case good != nil:
		for _, object := range done.created {
			err = errors.Join(err, c.batch.Remove(object))
		}
	}
	return c.outcome(failed, revision, err)
}

// prepare makes what a release needs and does not own: its namespace and its chart's CRDs.
func (c *call) prepare(s spec, rendered chart.Rendered) error {
	var needed []tree.Object
	if s.CreateNamespace {
		needed = append(needed, tree.Object{"apiVersion": "v1", "kind": "Namespace", "metadata": tree.Object{"name": s.Namespace, "labels": tree.Object{"name": s.Namespace}}})
	}
	for _, crd := range rendered.CRDs {
		state.Normalise(crd.Object)
		needed = append(needed, crd.Object)
	}
	for _, object := range needed {
		live, err := c.batch.Get(object)
		if err == nil && live == nil {
			_, err = c.batch.Apply(resource.Member{Declared: state.Document{Object: object}, Renew: true})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// record stores a pending revision. It first closes one of ours that a killed run left open.
func (c *call) record(revision *helmrelease.Release, status helmstatus.Status, creates bool) error {
	now := time.Now()
	secrets := revision.Labels[secretsLabel]
	revision.Labels, revision.Info.FirstDeployed, revision.Info.LastDeployed = map[string]string{}, now, now
	if last := c.history.last(); last != nil {
		maps.Copy(revision.Labels, last.Labels)
		maps.DeleteFunc(revision.Labels, func(name, _ string) bool {
			return name == secretsLabel || slices.Contains(driver.GetSystemLabels(), name)
		})
		revision.Info.FirstDeployed = last.Info.FirstDeployed
		if last.Info.Status.IsPending() {
			last.SetStatus(helmstatus.StatusFailed, "Interrupted")
			if err := c.store.update(c.ctx(), last); err != nil {
				return err
			}
		}
	}
	if revision.Labels[writerLabel] = writerOf(c.origin, revision.Version); creates {
		revision.Labels[createdLabel] = fmt.Sprint(revision.Version, "-", rand.Text()[:8])
	}
	if secrets != "" {
		revision.Labels[secretsLabel] = secrets
	}
	revision.ApplyMethod = string(helmrelease.ApplyMethodClientSideApply)
	revision.SetStatus(status, "Underway")
	err := c.batch.WhileArriving(func() error { return c.store.create(c.ctx(), revision) })
	if err == nil {
		c.history = append(c.history, revision)
	}
	return err
}

// conclude stores how a revision ended, and returns its failure or else the failure to store.
func (c *call) conclude(s spec, revision *helmrelease.Release, verb string, failure error) error {
	ctx, title := c.afterwards(), strings.ToUpper(verb[:1])+verb[1:]
	if failure != nil {
		revision.SetStatus(helmstatus.StatusFailed, title+" failed: "+c.Redactor.Redact(failure.Error()))
		return errors.Join(failure, c.store.update(ctx, revision))
	}
	for _, older := range c.history {
		if older.Info.Status == helmstatus.StatusDeployed {
			older.Info.Status = helmstatus.StatusSuperseded
			if err := c.store.update(ctx, older); err != nil {
				return err
			}
		}
	}
	revision.SetStatus(helmstatus.StatusDeployed, cmp.Or(s.Description, title+" complete"))
	if err := c.store.update(ctx, revision); err != nil {
		return err
	}
	if surplus := len(c.history) - s.MaxHistory; s.MaxHistory > 0 && surplus > 0 {
		if err := c.store.remove(ctx, c.history[:surplus]); err != nil {
			c.Log.Warn(fmt.Sprintf("%s keeps more than maxHistory revisions: %v", s, err))
		}
	}
	return nil
}

// rollBack makes a new revision of a good one.
func (c *call) rollBack(r record, good *helmrelease.Release, noHooks bool) error {
	objects, err := c.objectsOf(r.spec, good)
	if err != nil {
		return err
	}
	ch, err := c.changeTo(r, objects)
	if err != nil {
		return err
	}
	hooks, err := c.hooksOf(r.spec, good, noHooks)
	if err != nil {
		return err
	}
	revision := *good
	revision.Version, revision.Info = c.history.last().Version+1, &helmrelease.Info{Notes: good.Info.Notes}
	if err := c.record(&revision, helmstatus.StatusPendingRollback, false); err != nil {
		return err
	}
	_, err = c.roll(r.spec, "rollback", hooks, ch)
	r.Description = fmt.Sprint("Rollback to ", good.Version)
	return c.conclude(r.spec, &revision, "rollback", err)
}
