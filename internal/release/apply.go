package release

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	helmrelease "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/plumbline-dev/plumbline/internal/chart"
	"github.com/plumbline-dev/plumbline/internal/manifest"
	"github.com/plumbline-dev/plumbline/internal/ready"
	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// applied is as much of a change as was carried out.
type applied struct {
	members state.Members
	// These are live objects.
	all, written, created []tree.Object
}

// roll runs a revision from its first hook to its last.
func (c *call) roll(s spec, verb string, hooks []chart.Hook, ch change) (done applied, err error) {
	if err := RunHooks(c.batch, c.Log, hooks, "pre-"+verb); err != nil {
		return done, err
	}
	c.nextStep(s)
	if done, err = c.apply(ch); err != nil {
		return done, err
	}
	if _, err := c.remove(s, ch.dropped); err != nil {
		return done, err
	}
	if s.RecreatePods && verb != "install" {
		if err := c.recreatePods(done.all); err != nil {
			return done, err
		}
	}
	if err := c.await(s, done.all); err != nil {
		return done, err
	}
	c.nextStep(s)
	return done, RunHooks(c.batch, c.Log, hooks, "post-"+verb)
}

const parallelWrites = 8

// apply writes kind by kind, in the manifest's order, and the objects of one kind together.
func (c *call) apply(ch change) (applied, error) {
	done := applied{members: state.Members{}}
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(parallelWrites)
	for i, member := range ch.members {
		if i > 0 && ch.declared[i].Kind() != ch.declared[i-1].Kind() && group.Wait() != nil {
			break
		}
		group.Go(func() error {
			result, err := c.batch.Apply(member)
			mu.Lock()
			defer mu.Unlock()
			done.members.Note(memberKey(ch.declared[i]), result.Receipt, member.Declared.Secrets)
			if result.Object != nil {
				done.all = append(done.all, result.Object)
			}
			if result.Written {
				done.written = append(done.written, result.Object)
			}
			if result.Created {
				done.created = append(done.created, result.Object)
			}
			return err
		})
	}
	err := group.Wait()
	return done, err
}

// await waits for what Helm would: not for an Ingress or a volume, and for a Job only if asked.
func (c *call) await(s spec, objects []tree.Object) error {
	if (s.SkipAwait || c.Objects.SkipAwait) && !s.Atomic {
		return nil
	}
	return c.awaitAll(objects, func(kind schema.GroupKind) ready.Rule {
		if kind.Kind == "Ingress" || kind.Kind == "PersistentVolume" || kind.Kind == "Job" && !s.WaitForJobs {
			return ready.Rule{}
		}
		return ready.For(kind)
	})
}

// awaitAll ends with the first failure.
func (c *call) awaitAll(objects []tree.Object, ruleFor func(schema.GroupKind) ready.Rule) error {
	group, ctx := errgroup.WithContext(c.ctx())
	for _, object := range objects {
		group.Go(func() error { return c.batch.Await(ctx, object, ruleFor(kindOf(object))) })
	}
	return group.Wait()
}

func kindOf(object tree.Object) schema.GroupKind {
	return manifest.Object{Document: state.Document{Object: object}}.Key().Kind
}

// remove deletes objects in the reverse of their order, and returns them as they were.
// It spares those that are to be kept, and those that another release has taken.
func (c *call) remove(s spec, objects []manifest.Object) (removed []tree.Object, err error) {
	for _, o := range slices.Backward(objects) {
		live, err := c.batch.Get(o.Object)
		switch {
		case err != nil:
			return nil, err
		case live == nil:
		case isKept(o.Object) || isKept(live):
			c.Log.Info(fmt.Sprintf("%s stays, as its %s says", o.Key(), resourcePolicy))
		case ownerOf(live) != s.id():
			c.Log.Warn(fmt.Sprintf("%s stays: it does not belong to %s", o.Key(), s))
		default:
			if removed, err = append(removed, live), c.batch.Remove(live); err != nil {
				return nil, err
			}
		}
	}
	return removed, nil
}

func (c *call) recreatePods(objects []tree.Object) error {
	for _, object := range objects {
		query := ready.PodsOf(object)
		if query == nil || !slices.Contains([]string{"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController"}, kindOf(object).Kind) {
			continue
		}
		query.Limit = 0
		pods, err := c.Objects.Cluster().Find(c.ctx(), *query)
		for _, pod := range pods {
			tree.Map(pod)["apiVersion"], tree.Map(pod)["kind"] = "v1", "Pod" // a list's items lack them
			err = cmp.Or(err, c.batch.Remove(tree.Map(pod)))
		}
		if err != nil {
			return fmt.Errorf("recreatePods: %w", err)
		}
	}
	return nil
}

func (c *call) hooksOf(s spec, revision *helmrelease.Release, disabled bool) ([]chart.Hook, error) {
	if disabled {
		return nil, nil
	}
	hooks, err := chart.HooksOf(revision.Hooks, func(string) {})
	if err != nil {
		return nil, err
	}
	return hooks, c.place(s, chart.ObjectsIn(hooks), nil)
}
