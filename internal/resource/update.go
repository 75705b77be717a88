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
	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/ready"
	"github.com/plumbline-dev/plumbline/internal/report"
	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// replanning paces the attempts on an object that others keep writing to.
var replanning = wait.Backoff{Duration: 10 * time.Millisecond, Factor: 1.3, Jitter: 1, Steps: 20}

// Update makes the object what the program declares. It plans afresh from a read of its own, and
// again if the object changes before the write lands. A failure leaves state as it was.
func (m *Manager) Update(ctx context.Context, req ChangeRequest, action Action) (Result, error) {
	e, err := load(req.Subject, req.Stored, req.News, req.Ignore)
	if err != nil {
		return Result{}, err
	}
	op := m.begin(ctx, req.Subject, action.Timeout, e.declared.Object)
	defer op.end()
	if action.Preview {
		return m.previewUpdate(op.waits, e)
	}
	if err := m.cluster.Reach(op.waits); err != nil {
		return Result{}, refused(e.address, "update", err)
	}
	var result Result
	err = retry.OnError(replanning, apierrors.IsConflict, func() (err error) {
		result, err = m.update(op, e)
		return err
	})
	return result, err
}

func (m *Manager) update(op operation, e *existing) (Result, error) {
	if m.crdOf(e.kind).changing {
		// The version that the program now names may not be served quite yet.
		_ = m.whileArriving(op.waits, e.Subject, e.address, func() error {
			_, err := m.cluster.Resolve(op.waits, e.kind)
			return err
		})
	}
	if err := m.lookAndGuard(op.waits, e); err != nil {
		return Result{}, err
	}
	t := m.shapeOf(op.waits, e.kind)
	p := m.plan(op.waits, e, t)
	if err := e.obstacle(p); err != nil {
		return Result{}, err
	}
	record := m.nextRecord(e, p)
	switch {
	case p.Fate == plan.Terminating && p.Restore:
		if err := m.waiter.Until(op.waits, e.ref, ready.Gone(uid(e.live)), e.Log.Status); err != nil {
			return Result{}, fmt.Errorf("%s was deleted, and cannot be made again yet: %w", e.address, err)
		}
		fallthrough
	case p.Fate == plan.Deleted && p.Restore:
		return m.create(op, e.Subject, e.address, record)
	case p.Fate != plan.Intact && p.Fate != plan.Recreated:
		return e.withoutWrite(record, t), nil
	}

	if _, err := m.cluster.Resolve(op.waits, e.kind); err != nil {
		return Result{}, refused(e.address, "update", err)
	}
	var updated tree.Object
	err := m.whileArriving(op.waits, e.Subject, e.address, func() (err error) {
		updated, err = m.writer.Update(op.writes, e.change(p, t, record.FieldManager))
		return err
	})
	if err != nil {
		return Result{}, refused(e.address, "update", err)
	}
	return m.recorded(op.writes, e.Subject, record, updated, p.ReceiptFor(updated)), nil
}

// nextRecord is the record after the plan's write, but for the server's answer.
func (m *Manager) nextRecord(e *existing, p *plan.Plan) state.Record {
	record := e.record
	record.Sent = state.Document{Object: p.Declared, Secrets: e.declared.Secrets}
	record.InitialAPIVersion = cmp.Or(record.InitialAPIVersion, tree.String(e.record.Sent.Object, "apiVersion"))
	stored := cmp.Or(record.FieldManager, m.newManagerName(e.URN))
	record.FieldManager = m.writer.Manager(annotation(p.Declared, "patchFieldManager"), stored, false)
	return record
}

// withoutWrite records new inputs for an object that is gone and stays so.
func (e *existing) withoutWrite(record state.Record, t kindShape) Result {
	receipt := plan.NewReceipt(t.Type, record.Sent.Object, record.Object.Object)
	record.Receipt, record.Unfinished = &receipt, ""
	return Result{e.id(), record.Encode(e.Redactor)}
}

func (e *existing) change(p *plan.Plan, t kindShape, manager string) apply.Change {
	return apply.Change{
		Ref: e.ref, Shape: t.Type, Live: e.live, Write: p.Write, Ours: append(e.managers(), manager),
		WriteOptions: cluster.WriteOptions{Manager: manager, Strict: t.strictWrites(e.kind)},
	}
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
	for _, path := range p.EditsThat(plan.Replaces) {
		reasons = append(reasons, fmt.Sprintf("it has changed since it was planned, and %s now needs a replacement. Run `pulumi up` again", path))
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

func (m *Manager) previewUpdate(ctx context.Context, e *existing) (Result, error) {
	if err := m.observe(ctx, e); err != nil {
		return Result{}, err
	}
	t := m.shapeOf(ctx, e.kind)
	p := m.plan(ctx, e, t)
	if err := e.obstacle(p); err != nil {
		return Result{}, err
	}
	record := m.nextRecord(e, p)
	if p.Restore && p.Fate != plan.Recreated {
		m.remember(e.URN, func(h *history) { h.predecessor = nil })
		return m.previewCreate(ctx, e.Subject, e.address, record)
	}

	expected := p.Write.Result(t.Type, e.record.Object.Object)
	if e.live != nil {
		expected = p.Write.Result(t.Type, e.live)
		err := errNotAsked
		if change := e.change(p, t, record.FieldManager); m.canDryRun(e.address, expected) {
			change.DryRun = true
			_, err = m.writer.Update(ctx, change)
		}
		if err := weigh(e.Subject, e.address, t.Type, expected, "update", err); err != nil {
			return Result{}, err
		}
	}
	versionPath.Set(expected, standIn)
	record.Object, record.Receipt = state.Document{Object: expected}, nil
	return Result{e.id(), record.Encode(e.Redactor)}, nil
}
