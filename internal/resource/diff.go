package resource

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/plumbline-dev/plumbline/internal/cluster"
	"github.com/plumbline-dev/plumbline/internal/ownership"
	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/report"
	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// ChangeRequest sets a resource from state against the program.
type ChangeRequest struct {
	Subject
	Stored
	News   state.Document
	Ignore tree.Patterns
}

// Difference is the answer to Diff.
type Difference struct {
	Changes bool
	// Edits are the program's only. replaceOnChanges would turn a path of drift into a replacement.
	Edits []plan.Edit
	// DeleteFirst says that a replacement, whoever asks for it, would have this object's name.
	DeleteFirst bool
	// Unready asks for a replacement without an edit.
	Unready bool
}

// Diff plans against the live object and reports its drift.
func (m *Manager) Diff(ctx context.Context, req ChangeRequest) (Difference, error) {
	ctx, end := m.reading(ctx, req.Subject)
	defer end()
	e, err := load(req.Subject, req.Stored, req.News, req.Ignore)
	if err != nil {
		return Difference{}, err
	}
	// After a Read the engine only wants a label for the refresh, and an error would lose that refresh.
	refreshing := m.remember(req.URN, func(*history) {}).justRead
	if err := m.observe(ctx, e); err != nil && !refreshing {
		return Difference{}, err
	}

	p := m.plan(ctx, e, m.shapeOf(ctx, e.kind))
	if !refreshing || e.record.Unfinished == "" {
		e.report(p)
	}
	m.noteCRD(e.Subject, e.address, p.Declared, p.Changes())
	difference := e.difference(p)
	if _, remade := m.willMake.Load(e.anyVersion()); e.Patch {
		difference.Changes = difference.Changes || remade // a new target has none of the Patch's fields
	}
	if !refreshing && !e.Patch && p.Fate == plan.Intact && ownership.Read(e.live).Claim() != e.record.Claim {
		m.kept.Store(uid(e.live), true)
	}
	difference.Unready = !refreshing && m.isUnreadyJob(ctx, e)
	if refreshing || e.Patch || len(p.Edits) == 0 && !difference.Unready {
		return difference, nil
	}
	old := newPredecessor(e)
	if p.Fate == plan.Recreated {
		old.standIn = uid(e.live)
	}
	m.remember(req.URN, func(h *history) { h.predecessor = old })
	if len(p.EditsThat(plan.Replaces)) > 0 || difference.Unready {
		err = m.validateSuccessor(ctx, req.Subject, old, p.Declared)
	}
	return difference, err
}

func (e *existing) difference(p *plan.Plan) Difference {
	next := addressOf(e.Subject, p.Declared)
	return Difference{
		Changes:     p.Changes() || e.record.Unfinished != "" || e.record.Exposes(e.declared),
		Edits:       p.Edits,
		DeleteFirst: hasFixedName(p.Declared) && next.name == e.name && (next.namespace == e.namespace || e.namespace == ""),
	}
}

// observer reads from the snapshots.
func (m *Manager) observer(e *existing) getter {
	recorded := e.record.Object.Object
	if tree.HasUnknown(recorded) {
		recorded = nil
	}
	return func(ctx context.Context, ref cluster.Ref) (tree.Object, error) {
		return m.cluster.Observe(ctx, ref, recorded)
	}
}

// observe is look for planning. It does without the live object where that cannot be had.
func (m *Manager) observe(ctx context.Context, e *existing) error {
	err := m.look(ctx, e, m.observer(e))
	switch {
	case cluster.IsUnreachable(err):
		e.Log.WarnRun(fmt.Sprintf("drift was not checked: %v", err))
		return nil
	case apierrors.IsForbidden(err):
		e.Log.WarnRun(fmt.Sprintf("drift was not checked for kind %s: these credentials may not read it", e.kind.Kind))
	case err != nil && ctx.Err() != nil:
		return fmt.Errorf("%s: %w", e.address, context.Cause(ctx))
	case err != nil:
		e.Log.Warn(fmt.Sprintf("drift was not checked: %v", refused(e.address, "read", err)))
	}
	return m.guard(ctx, e)
}

func (e *existing) worded(p *plan.Plan) report.Report {
	secrets := e.declared.WithSecretData().Secrets
	if e.member != nil {
		secrets = slices.Concat(secrets, e.member.Sent.Secrets) // its old values are shown too
	}
	return report.Report{Object: e.address.String(), Plan: p, Live: e.live, Secrets: secrets, Redactor: e.Redactor}
}

// report logs what the CLI cannot show: it prints stored values as the old ones.
func (e *existing) report(p *plan.Plan) {
	for _, message := range e.worded(p).Messages(time.Now()) {
		if message.Warning {
			e.Log.Warn(message.Text)
		} else {
			e.Log.Info(message.Text)
		}
	}
	if e.record.Unfinished != "" {
		e.Log.Warn(fmt.Sprintf("%s is updated because its last operation did not finish: %s", e.address, e.record.Unfinished))
	}
}
