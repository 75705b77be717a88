package resource

import (
	"context"
	"fmt"

	"github.com/plumbline-dev/plumbline/internal/cluster"
	"github.com/plumbline-dev/plumbline/internal/ownership"
	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/ready"
	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Read refreshes a resource's outputs, or imports an object. A refresh leaves the inputs alone:
// drift is not a change to the program.
func (m *Manager) Read(ctx context.Context, s Subject, stored Stored) (Result, error) {
	ctx, end := m.reading(ctx, s)
	defer end()
	e, err := load(s, stored, state.Document{}, nil)
	if err != nil {
		return Result{}, err
	}
	if e.isNew() {
		return m.importObject(ctx, e)
	}
	m.remember(s.URN, func(h *history) { h.justRead = true })

	err = m.lookAndGuard(ctx, e)
	switch {
	case cluster.IsUnreachable(err) && m.DeleteUnreachable:
		WarnDropped(s.Log, e.address)
		return Result{}, nil
	case cluster.IsUnreachable(err) && m.SkipUpdateUnreachable:
		return Result{ID: stored.ID, Outputs: stored.Outputs}, nil
	case err != nil || e.gone:
		return Result{}, err
	}

	record := e.record
	var unmet *ready.Unmet
	// Whether the official provider's last wait failed is not in the outputs, and this refresh would erase it.
	if record.Unfinished != "" || record.Receipt == nil && len(stored.Inputs.Object) > 0 {
		unmet = m.waiter.Check(ctx, e.ref, e.live, m.ruleFor(ctx, e))
	}
	if uid(e.live) != uid(record.Object.Object) {
		record.Claim = ownership.Read(e.live).Claim()
	}
	receipt := m.plan(ctx, e, m.shapeOf(ctx, e.kind)).ReceiptForRefresh()
	record.Object.Object, record.Receipt = e.live, &receipt
	if !e.unproven {
		record.Cluster = m.cluster.Identity(ctx).Or(record.Cluster)
	}
	result, err := e.outcome(record, unmet)
	result.ID = stored.ID
	return result, err
}

// WarnDropped says that deleteUnreachable has taken effect.
func WarnDropped(log Logger, what fmt.Stringer) {
	log.Warn(fmt.Sprintf("%s is dropped from state, because the cluster is unreachable and deleteUnreachable is set", what))
}

// importObject serves import and .get(). It writes nothing: the object's fields pass to the
// resource's manager with its first update.
func (m *Manager) importObject(ctx context.Context, e *existing) (Result, error) {
	resource, err := m.cluster.Resolve(ctx, e.kind)
	if err == nil {
		e.ref = e.in(resource)
		e.live, err = m.cluster.Get(ctx, e.ref)
	}
	if err != nil {
		return Result{}, refused(e.address, "read", err)
	}
	if e.live == nil {
		if resource.Namespaced && e.namespace == "" {
			e.Log.Warn(fmt.Sprintf("there is no %s in the namespace default; give the ID as <namespace>/%s", e.address, e.name))
		}
		return Result{}, nil
	}

	t, ledger := m.shapeOf(ctx, e.kind).Type, ownership.Read(e.live)
	inputs := state.Document{Object: plan.Imported(t, e.live)}.WithSecretData()
	manager := m.origin(e.Subject).NewManager()
	if e.Patch {
		inputs.Object = plan.WrittenBy(t, e.live, nil) // no field is the Patch's yet
	} else if authors := plan.Authors(ledger); len(authors) == 1 && authors[0].ByPulumi() {
		manager = authors[0].Name // from a stack that has let go of it
	}
	// Other tools keep a copy of a Secret in an annotation of their own.
	e.Redactor = state.NewRedactor(state.Document{}, state.Document{Object: e.live}.WithSecretData())
	for name, value := range tree.Map(inputs.Object, "metadata", "annotations") {
		if e.Redactor.Finds(fmt.Sprint(value)) {
			inputs.Secrets = append(inputs.Secrets, tree.Fields("metadata", "annotations", name))
		}
	}
	record := state.Record{
		Object: state.Document{Object: e.live}, Sent: inputs, InitialAPIVersion: e.kind.GroupVersion().String(), FieldManager: manager,
		Receipt: new(plan.NewReceipt(t, inputs.Object, e.live)), Cluster: m.cluster.Identity(ctx), Claim: ledger.Claim(),
	}
	result, err := e.outcome(record, nil)
	result.Inputs = new(inputs.Underscored())
	return result, err
}
