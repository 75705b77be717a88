package resource

import (
	"context"
	"errors"
	"slices"

	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/report"
	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Inspector finds drift from state alone. In that state, an unknown is a value that is encrypted.
type Inspector interface {
	Inspect(ctx context.Context, s Subject, stored Stored, ignore tree.Patterns) []Inspection
}

// Inspection is one object's drift.
type Inspection struct {
	Kind, Namespace, Name string
	Changes               []report.Change
	// Encrypted are the paths that could not be compared.
	Encrypted []string
	// Unread is why nothing could be.
	Unread error
}

// ErrUnproven is why a missing object is not called deleted.
var ErrUnproven = errors.New("it is not in this cluster, and state does not say which cluster it was in")

// Inspect makes the plan that a preview would, if the program were unchanged.
func (m *Manager) Inspect(ctx context.Context, s Subject, stored Stored, ignore tree.Patterns) []Inspection {
	ctx, end := m.reading(ctx, s)
	defer end()
	receipt := tree.Map(stored.Outputs.Object, state.ReceiptKey)
	lacksReceipt := tree.HasUnknown(receipt["exceptions"]) || receipt == nil && tree.HasUnknown(stored.Outputs.Object)
	for key, value := range receipt {
		if tree.HasUnknown(value) {
			delete(receipt, key)
		}
	}
	e, err := load(s, stored, state.Document{}, ignore)
	if err != nil {
		return []Inspection{{Kind: s.Kind.Kind, Name: stored.ID, Unread: err}}
	}
	// The outputs make a whole list secret for one secret in it, and the engine's inputs do not.
	inputs := stored.Inputs.Dashed()
	if state.Normalise(inputs.Object); tree.Equal(inputs.Object, e.declared.Object) || tree.HasUnknown(e.declared.Object) && e.record.Unfinished == "" {
		e.declared, e.record.Sent = inputs, inputs
	}

	recorded := e.record.Object.Object
	err = m.look(ctx, e, m.observer(e))
	tree.Leaves(recorded, nil, func(path tree.Path, leaf any) {
		if tree.IsUnknown(leaf) {
			path.Set(recorded, path.In(e.live))
		}
	})
	if lacksReceipt {
		e.record.Receipt = new(plan.ReceiptFromLive(m.shapeOf(ctx, e.kind).Type, e.declared.Object, e.live, m.managers(e)))
	}
	return []Inspection{m.inspect(ctx, e, err)}
}

// Inspect is Manager.Inspect for a member.
func (b *Batch) Inspect(member Member) Inspection {
	e := b.existing(member)
	inspection := b.m.inspect(b.op.waits, e, b.m.look(b.op.waits, e, b.m.observer(e)))
	for i := range inspection.Changes {
		inspection.Changes[i].IgnoreChanges = "" // the option does not reach into a release
	}
	return inspection
}

func (m *Manager) inspect(ctx context.Context, e *existing, unread error) Inspection {
	inspection := Inspection{Kind: e.kind.Kind, Namespace: e.namespace, Name: e.name, Unread: unread}
	if unread == nil {
		inspection.Unread = m.guard(ctx, e)
	}
	if inspection.Unread != nil {
		return inspection
	}
	p := m.plan(ctx, e, m.shapeOf(ctx, e.kind))
	if inspection.Changes = e.worded(p).Changes(); p.Fate == plan.NotFound {
		inspection.Unread = ErrUnproven
	}
	tree.Leaves(e.declared.Object, nil, func(path tree.Path, leaf any) {
		if tree.IsUnknown(leaf) && e.live != nil && !e.ignore.Cover(path) {
			inspection.Encrypted = append(inspection.Encrypted, path.String())
		}
	})
	slices.Sort(inspection.Encrypted)
	return inspection
}
