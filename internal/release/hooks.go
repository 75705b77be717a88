package release

import (
	"errors"
	"fmt"

	helmrelease "helm.sh/helm/v4/pkg/release/v1"
	utilrand "k8s.io/apimachinery/pkg/util/rand"

	"github.com/plumbline-dev/plumbline/internal/chart"
	"github.com/plumbline-dev/plumbline/internal/ready"
	"github.com/plumbline-dev/plumbline/internal/resource"
	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// RunHooks runs a phase's hooks one by one. Those that succeed are cleaned up only at the end,
// since a later one may need them.
func RunHooks(batch *resource.Batch, log resource.Logger, hooks []chart.Hook, phase string) error {
	var failure error
	var finished []tree.Object
	for _, hook := range chart.InPhase(hooks, phase) {
		log.Status(fmt.Sprintf("running the %s hook %s", phase, hook.Key()))
		defer log.Status("")
		live, err := runHook(batch, hook)
		if err == nil && hook.DeletedOn(helmrelease.HookSucceeded) || err != nil && live != nil && hook.DeletedOn(helmrelease.HookFailed) {
			finished = append(finished, live)
		}
		if err != nil {
			failure = fmt.Errorf("%w\nThe %s hook %s has failed", err, phase, hook.Key())
			break
		}
	}
	for _, live := range finished {
		failure = errors.Join(failure, batch.Remove(live))
	}
	return failure
}

func runHook(batch *resource.Batch, hook chart.Hook) (live tree.Object, err error) {
	declared := state.Document{Object: tree.CloneObject(hook.Object.Object), Secrets: hook.Secrets}
	if hook.Key().Name == "" {
		tree.Fields("metadata", "name").Set(declared.Object, tree.String(declared.Object, "metadata", "generateName")+utilrand.String(5))
	}
	kind := hook.Key().Kind.String()
	rule := map[string]ready.Rule{"Job.batch": ready.For(hook.Key().Kind), "Pod": ready.Succeeded}[kind]
	if live, err = batch.Get(declared.Object); err != nil {
		return nil, err
	}
	// Helm would fail on a Job that an earlier run has left, and be stuck. Its old outcome must not pass for a new one.
	if live != nil && (hook.DeletedOn(helmrelease.HookBeforeHookCreation) || rule.Judge != nil && chart.IsHook(live)) {
		if err := batch.Remove(live); err != nil {
			return nil, err
		}
		if err := batch.Await(batch.Context(), live, ready.Gone); err != nil {
			return nil, err
		}
	} else if live != nil && !chart.IsHook(live) {
		return nil, fmt.Errorf("%s already exists, and is not a hook; delete it", hook.Key())
	}
	result, err := batch.Apply(resource.Member{Declared: declared, Renew: true})
	if err != nil {
		return nil, err
	}
	return result.Object, batch.Await(batch.Context(), result.Object, rule)
}
