package resource

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/plumbline-dev/plumbline/internal/cluster"
	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/quota"
	"github.com/plumbline-dev/plumbline/internal/shape"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// errNotAsked stands for the answer to a dry run that was not made.
var errNotAsked = errors.New("not asked")

// canDryRun reports whether the server's verdict on an object would mean anything.
func (m *Manager) canDryRun(a address, object tree.Object) bool {
	return !tree.HasUnknown(object) && !m.crdOf(a.kind).changing
}

// dryRunCreate returns the server's error, or errNotAsked.
func (m *Manager) dryRunCreate(ctx context.Context, a address, object tree.Object, decisive bool) error {
	if !m.canDryRun(a, object) {
		return errNotAsked
	}
	resource, err := m.cluster.Resolve(ctx, a.kind)
	if err == nil {
		_, err = m.cluster.Create(ctx, a.in(resource), object, cluster.WriteOptions{Manager: "pulumi-kubernetes", DryRun: true, Decisive: decisive})
	}
	return err
}

// weigh turns a dry run's outcome into an error or a notice. Only a verdict on the object itself
// is an error, so that the plan is the same whatever the credentials may write.
func weigh(s Subject, a address, t *shape.Type, object tree.Object, verb string, err error) error {
	const notice = "some changes were not validated by the server, so `up` may still find them invalid: "
	switch {
	case err == nil, apierrors.IsAlreadyExists(err), apierrors.IsConflict(err):
		return nil
	case apierrors.IsInvalid(err), apierrors.IsBadRequest(err):
		return refused(a, verb, err)
	case errors.Is(err, errNotAsked):
	case cluster.AsUnknownKind(err) != nil:
		s.Log.Warn(fmt.Sprintf("%s: %v. `up` will fail unless something in it adds the kind", a, err))
	case cluster.IsUnreachable(err):
		s.Log.WarnRun(notice + err.Error())
	case deniedByRBAC(err):
		s.Log.WarnRun(notice + "these credentials may not make a dry run")
		if missing := t.Missing(object); len(missing) > 0 {
			return fmt.Errorf("%s: %s", a, missing[0])
		}
	case apierrors.IsNotFound(err):
		s.Log.WarnRun(notice + "their namespace, or something that they refer to, does not exist yet")
	default:
		s.Log.Warn(fmt.Sprintf("`up` may fail: %v", refused(a, verb, err)))
	}
	for _, problem := range t.Missing(object) {
		s.Log.Warn(fmt.Sprintf("%s: %s; the server is likely to refuse it", a, problem))
	}
	return nil
}

// predecessor is an object that may be replaced in this run.
type predecessor struct {
	address
	uid string
	// standIn is the UID of an object that was made by hand in its place, and that the plan takes for it.
	standIn string
	// allocated are the node ports and cluster IPs that it holds until it is deleted.
	allocated []any
	// object is the live one, or else the recorded one.
	object tree.Object
}

var allocatedFields = tree.Patterns{
	tree.Pattern(tree.Fields("spec", "clusterIP")), tree.Pattern(tree.Fields("spec", "clusterIPs")),
	tree.Pattern(tree.Fields("spec", "healthCheckNodePort")), tree.Pattern(tree.Fields("spec", "ports", tree.Wildcard, "nodePort")),
}

func newPredecessor(e *existing) *predecessor {
	old := &predecessor{address: e.address, uid: uid(e.record.Object.Object), object: e.live}
	if old.object == nil {
		old.object = e.record.Object.Object
	}
	if e.kind.GroupKind().String() != "Service" {
		return old
	}
	for _, object := range []tree.Object{e.live, e.record.Object.Object} {
		tree.Leaves(object, nil, func(path tree.Path, value any) {
			if allocatedFields.Cover(path) && value != "None" {
				old.allocated = append(old.allocated, value)
			}
		})
	}
	return old
}

// withoutAllocations lets a successor be tried while its predecessor still exists.
func (old *predecessor) withoutAllocations(successor tree.Object) tree.Object {
	trimmed := tree.CloneObject(successor)
	tree.Leaves(successor, nil, func(path tree.Path, value any) {
		if allocatedFields.Cover(path) && slices.ContainsFunc(old.allocated, func(held any) bool { return tree.Equal(held, value) }) {
			if path[len(path)-1].IsItem {
				path = path[:len(path)-1]
			}
			path.Delete(trimmed)
		}
	})
	return trimmed
}

// validateSuccessor fails if the object that would replace old is bound to be refused.
func (m *Manager) validateSuccessor(ctx context.Context, s Subject, old *predecessor, declared tree.Object) error {
	a := addressOf(s, declared)
	t := m.shapeOf(ctx, a.kind).Type
	successor := old.withoutAllocations(plan.ForCreate(t, declared))
	sameName := a.id() == old.id()
	if !sameName && !tree.Equal(successor, plan.ForCreate(t, declared)) && !tree.HasUnknown(declared) {
		s.Log.Warn(fmt.Sprintf("%s wants a node port or cluster IP that %s holds; `up` will fail unless deleteBeforeReplace is set", a, old.address))
	}
	err := m.dryRunCreate(ctx, a, successor, sameName)
	// A reviewer may neither create nor delete, and gets the plan. Whoever may only delete would lose the object.
	if sameName && m.blocksCreate(old, err) && m.mayDelete(ctx, old.address) {
		if err = refused(a, "create", err); exceedsQuota(err) {
			err = fmt.Errorf("%w\nAsk for less, or first raise the quota or free some of it; within one run, that takes a dependsOn", err)
		}
	} else {
		err = weigh(s, a, t, successor, "create", err)
	}
	if err != nil {
		return fmt.Errorf("%w\nThe change needs a replacement, and the existing %s is left as it is", err, old.address)
	}
	return nil
}

// blocksCreate reports whether a dry run's error, though no verdict on the object, would meet the real create too.
func (m *Manager) blocksCreate(old *predecessor, err error) bool {
	if exceedsQuota(err) {
		_, mayGainRoom := m.willShiftQuota.Load(old.namespace)
		return !mayGainRoom && quota.StillExceeded(err.Error(), old.object)
	}
	if apierrors.IsForbidden(err) {
		return !awaitsController(err) // the run may add a service account
	}
	status, answered := errors.AsType[*apierrors.StatusError](err)
	return answered && status.ErrStatus.Code >= http.StatusInternalServerError
}

func (m *Manager) mayDelete(ctx context.Context, a address) bool {
	resource, err := m.cluster.ResolveAnyVersion(ctx, a.kind)
	if err == nil {
		_, err = m.cluster.Delete(ctx, a.in(resource), metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}})
	}
	return err == nil
}
