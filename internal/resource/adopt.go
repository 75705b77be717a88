package resource

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/plumbline-dev/plumbline/internal/cluster"
	"github.com/plumbline-dev/plumbline/internal/ownership"
	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/ready"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// A create can commit and its answer be lost. An object with a fixed name is then in the way of the
// next attempt, which knows it by the origin in its manager's name. One with a generated name has to
// be searched for, and the engine asks for it just as it does under --replace, where the object found
// would be the recorded one. So it bears a pending mark until the run has recorded it.

func (m *Manager) origin(s Subject) ownership.Origin { return ownership.OriginOf(m.ProviderID, s.URN) }

// marked gives a new object its marks. It does without the pending one where its manager's entry will do.
func (m *Manager) marked(e *existing, body tree.Object) tree.Object {
	// The server makes no entry for a manager that holds no field.
	holdsFields := false
	tree.Leaves(body, nil, func(path tree.Path, leaf any) {
		holdsFields = holdsFields || !tree.IsZero(leaf) && !plan.IsIdentity(path)
	})
	version := e.ref.Kind.GroupVersion().String()
	marks := []any{ownership.CreatedMark(version)}
	if !e.isNew() {
		marks = append(marks, ownership.Mark(ownership.Restores(uid(e.record.Object.Object)), version))
	} else if !hasFixedName(e.declared.Object) || !holdsFields || e.record.FieldManager != e.newManager {
		marks = append(marks, ownership.Mark(m.origin(e.Subject).Pending(), version))
	}
	tree.Fields("metadata", "managedFields").Set(body, marks)
	return body
}

// pendingObject has been reported to the engine, and still bears its mark.
type pendingObject struct {
	ref       cluster.Ref
	uid, mark string
}

func (m *Manager) notePending(e *existing, object tree.Object) {
	if mark := m.origin(e.Subject).Pending(); ownership.Read(object).Has(mark) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.pending = append(m.pending, pendingObject{e.ref, uid(object), mark})
	}
}

// ClearMarks is for when the engine cancels. With nothing under way, that is the end of a run, which has recorded what it was told.
// A mark that stays costs little: --replace would then take the object over, with a warning.
func (m *Manager) ClearMarks() {
	if m.underway.Load() > 0 {
		return
	}
	m.mu.Lock()
	pending := m.pending
	m.pending = nil
	m.mu.Unlock()
	ctx, cancel := context.WithTimeout(cluster.WithPatience(context.Background(), cluster.Patience{Limit: 2 * time.Second}), 20*time.Second)
	defer cancel()
	var group errgroup.Group
	group.SetLimit(16)
	for _, object := range pending {
		group.Go(func() error {
			// An apply of nothing ends the manager's entry, and needs no read first.
			nothing := tree.Object{"metadata": tree.Object{"name": object.ref.Name, "uid": object.uid}}
			nothing["apiVersion"], nothing["kind"] = object.ref.Kind.ToAPIVersionAndKind()
			_, err := m.cluster.Apply(ctx, object.ref, nothing, cluster.WriteOptions{Manager: object.mark})
			return err
		})
	}
	_ = group.Wait()
}

// unrecordedName returns the name of an object that an earlier run generated for the resource and
// did not record, if it can be made what is declared now.
func (m *Manager) unrecordedName(ctx context.Context, s Subject, declared tree.Object) string {
	a := addressOf(s, declared)
	resource, err := m.cluster.Resolve(ctx, a.kind)
	if err != nil || tree.HasUnknown(namespacePath.In(declared)) {
		return ""
	}
	names, _ := m.cluster.Marked(ctx, a.in(resource), m.origin(s).Pending()) // without list, there is no telling
	old := m.remember(s.URN, func(*history) {}).predecessor
	for _, a.name = range names {
		e := &existing{Subject: s, address: a, adopting: true}
		e.declared.Object = tree.Map(namePath.Set(tree.CloneObject(declared), a.name))
		if old != nil && old.id() == a.id() || m.look(ctx, e, m.cluster.Get) != nil || e.gone || isTerminating(e.live) {
			continue
		}
		if e.obstacle(m.plan(ctx, e, m.shapeOf(ctx, a.kind))) == nil {
			return a.name
		}
		s.Log.Warn(fmt.Sprintf("%s was left by an interrupted run, and no longer fits the program; delete it with kubectl", a))
	}
	return ""
}

func isTerminating(object tree.Object) bool {
	return tree.Get(object, "metadata", "deletionTimestamp") != nil
}

// meet deals with the object that was in the way of a create. vacated says to create again.
func (m *Manager) meet(op operation, e *existing, inTheWay error) (result Result, vacated bool, err error) {
	if m.look(op.waits, e, m.cluster.Get) != nil {
		return Result{}, false, inTheWay
	}
	switch {
	case e.gone:
		return Result{}, true, nil
	case isTerminating(e.live):
		err := m.awaitVacancy(op, e)
		return Result{}, err == nil, err
	case ownership.Read(e.live).Has(e.newManager): // this very create, whose answer was lost
		receipt := plan.NewReceipt(m.shapeOf(op.waits, e.kind).Type, e.declared.Object, e.live)
		result, err = m.finish(op, e, e.record, e.live, receipt)
	case m.mayAdopt(e):
		e.adopting = true
		result, err = m.converge(op, e)
	default:
		err = inTheWay
	}
	return result, false, err
}

func (m *Manager) awaitVacancy(op operation, e *existing) error {
	if _, unmet := m.waiter.Until(op.waits, e.ref, e.live, ready.Gone, e.Log); unmet != nil {
		return errors.New(unmet.About(e.address.String() + " is being deleted, and cannot be made again yet"))
	}
	return nil
}

// mayAdopt is false for the object that is being replaced, which the engine is going to delete.
func (m *Manager) mayAdopt(e *existing) bool {
	old := m.remember(e.URN, func(*history) {}).predecessor
	return (old == nil || old.uid != uid(e.live)) && (m.Upsert || m.origin(e.Subject).Made(ownership.Read(e.live)))
}

// foretellMeeting only warns, since the run may delete the object first.
func (m *Manager) foretellMeeting(ctx context.Context, e *existing) {
	switch {
	case isTerminating(e.live):
		e.Log.Warn(fmt.Sprintf("%s is being deleted; `up` will wait until it is gone", e.address))
	case !m.mayAdopt(e):
		e.Log.Warn(fmt.Sprintf("%s already exists; `up` will fail unless it is deleted first", e.address))
	default:
		adopter := *e
		adopter.adopting = true
		if err := adopter.obstacle(m.plan(ctx, &adopter, m.shapeOf(ctx, e.kind))); err != nil {
			e.Log.Warn(fmt.Sprintf("`up` will fail unless the object is deleted first: %v", err))
		} else {
			e.Log.Warn(fmt.Sprintf("%s already exists; unless it is deleted first, it will be taken over and not made anew", e.address))
		}
	}
}

// asIfRecorded fills in the plan's input for an object that state does not have: what this resource
// has written to it so far, if anything, counts as last sent.
func (e *existing) asIfRecorded(in *plan.Input) {
	ours := ownership.Read(e.live).Where(func(manager ownership.Manager) bool { return slices.Contains(in.Managers, manager.Name) })
	in.Sent, in.Recorded = plan.WrittenBy(in.Shape, e.live, ours), e.live
	in.Receipt, in.Policy = plan.NewReceipt(in.Shape, in.Sent, e.live), plan.Repair
}
