package resource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/plumbline-dev/plumbline/internal/apply"
	"github.com/plumbline-dev/plumbline/internal/cluster"
	"github.com/plumbline-dev/plumbline/internal/ownership"
	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/report"
	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// replanning paces the attempts on an object that others keep writing to.
var replanning = wait.Backoff{Duration: 10 * time.Millisecond, Factor: 1.3, Jitter: 1, Steps: 20}

// Update makes the object what the program declares. It plans afresh from a read of its own, and
// again if the object changes before the write lands. A failed write leaves state as it was.
func (m *Manager) Update(ctx context.Context, req ChangeRequest, action Action) (Result, error) {
	e, err := load(req.Subject, req.Stored, req.News, req.Ignore)
	if err != nil {
		return Result{}, err
	}
	op := m.begin(ctx, req.Subject, action, e.declared.Object)
	defer op.end()
	if action.Preview {
		return m.previewUpdate(op.waits, e)
	}
	if err := m.cluster.Reach(op.waits); err != nil {
		return Result{}, refused(e.address, "update", err)
	}
	return m.converge(op, e)
}

func isOvertaken(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }

// converge plans and writes, and does both again if the object changes in between.
func (m *Manager) converge(op operation, e *existing) (result Result, err error) {
	err = m.whileArriving(op.waits, e, func() error {
		return retry.OnError(replanning, isOvertaken, func() (err error) {
			result, err = m.update(op, e)
			return err
		})
	})
	return result, err
}

func (m *Manager) update(op operation, e *existing) (Result, error) {
	if err := m.lookAndGuard(op.waits, e); err != nil {
		return Result{}, err
	}
	if e.gone && e.adopting {
		return m.post(op, e, e.record)
	}
	t := m.shapeOf(op.waits, e.kind)
	p := m.plan(op.waits, e, t)
	if p.Fate == plan.Orphaned && (e.isNew() || len(p.Edits) > 0) {
		return Result{}, refused(e.address, "patch", errNoTarget)
	}
	if err := e.obstacle(p); err != nil {
		return Result{}, err
	}
	record := m.nextRecord(e, p)
	switch {
	case p.Fate == plan.Terminating && p.Restore:
		if err := m.awaitVacancy(op, e); err != nil {
			return Result{}, err
		}
		fallthrough
	case p.Fate == plan.Deleted && p.Restore:
		return m.post(op, e, record)
	case p.Fate != plan.Intact && p.Fate != plan.Recreated:
		return e.withoutWrite(record, t)
	}

	// The object may have been read through another version than the one that the program names.
	if _, err := m.cluster.Resolve(op.waits, e.kind); err != nil {
		return Result{}, refused(e.address, "update", err)
	}
	updated, err := m.writerFor(e).Update(op.writes, e.change(p, t, record.FieldManager))
	if err != nil {
		return Result{}, refused(e.address, "update", err)
	}
	if uid(updated) != uid(record.Object.Object) {
		record.Claim = ownership.Read(updated).Claim()
	}
	return m.finish(op, e, record, updated, p.ReceiptFor(updated))
}

// nextRecord is the record after the plan's write, but for the server's answer.
func (m *Manager) nextRecord(e *existing, p *plan.Plan) state.Record {
	record := e.record
	record.Sent = state.Document{Object: p.Declared, Secrets: e.declared.Secrets}
	record.InitialAPIVersion = cmp.Or(record.InitialAPIVersion, tree.String(e.record.Sent.Object, "apiVersion"))
	stored := cmp.Or(record.FieldManager, m.origin(e.Subject).NewManager())
	record.FieldManager = m.writerFor(e).Manager(annotation(p.Declared, "patchFieldManager"), stored, false)
	return record
}

// withoutWrite records new inputs for an object that is gone and stays so.
func (e *existing) withoutWrite(record state.Record, t kindShape) (Result, error) {
	record.Receipt = new(plan.NewReceipt(t.Type, record.Sent.Object, record.Object.Object))
	return e.outcome(record, nil)
}

func (e *existing) change(p *plan.Plan, t kindShape, manager string) apply.Change {
	change := apply.Change{
		Ref: e.ref, Shape: t.Type, Live: e.live, Write: p.Write, Ledger: p.Ledger,
		WriteOptions: cluster.WriteOptions{Manager: manager, Strict: t.strictWrites(e.kind)},
	}
	if e.adopting {
		change.Claim = ownership.ClaimOf(e.newManager)
	}
	return change
}

// obstacle says why a plan cannot be carried out in place. These are not errors of Diff, so that
// replaceOnChanges can still turn the update into a replacement.
func (e *existing) obstacle(p *plan.Plan) error {
	var reasons []string
	if p.Fate == plan.NotFound && len(p.Edits) > 0 {
		reasons = append(reasons, "it is not in this cluster, and state does not say which cluster it was in. "+
			"Check the kubeconfig's context; if the object was deleted, run `pulumi up --refresh`")
	}
	if p.Restore && p.Fate != plan.Recreated {
		return nil
	}
	for _, path := range p.EditsThat(plan.Forbidden) {
		reasons = append(reasons, fmt.Sprintf("its CRD does not let %s change. Undo the change, or replace the object with replaceOnChanges: [%q]",
			path, path.Positional()))
	}
	for _, edit := range p.Edits {
		switch {
		case edit.Effect != plan.Replaces:
		case e.member != nil:
			if edit.Op != plan.Delete {
				reasons = append(reasons, fmt.Sprintf("%s cannot be changed, and Helm does not replace objects. Undo the change, or delete the object first", edit.Path))
			}
		case !e.adopting:
			reasons = append(reasons, fmt.Sprintf("it has changed since it was planned, and %s now needs a replacement. Run `pulumi up` again", edit.Path))
		case edit.Op != plan.Delete: // what the program lacks may be a default
			reasons = append(reasons, fmt.Sprintf("it already exists with another %s, which cannot be changed. "+
				"Declare the value that it has, or delete the object", edit.Path))
		}
	}
	for _, conflict := range p.Conflicts {
		reasons = append(reasons, fmt.Sprintf("the program changes %s, which conflicts with %s. Leave the field to it by removing it from the program "+
			"or with ignoreChanges: [%q], or take it with the annotation pulumi.com/patchForce: \"true\"",
			conflict.Path, report.Holder(conflict.By), conflict.Path.Positional()))
	}
	if len(reasons) == 0 {
		return nil
	}
	return errors.New("cannot update " + e.address.String() + ": " + strings.Join(reasons, "\nAlso, "))
}
