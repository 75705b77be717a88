package resource

import (
	"context"
	"errors"
	"fmt"

	"github.com/plumbline-dev/plumbline/internal/cluster"
	"github.com/plumbline-dev/plumbline/internal/state"
)

// Read refreshes a resource's outputs. It leaves the inputs alone: drift is not a change to the program.
func (m *Manager) Read(ctx context.Context, s Subject, stored Stored) (Result, error) {
	ctx, end := m.reading(ctx, s)
	defer end()
	if uid(stored.Outputs.Object) == "" {
		return Result{}, errors.New("this release of Plumbline cannot import or .get() an object yet")
	}
	e, err := load(s, stored, state.Document{}, nil)
	if err != nil {
		return Result{}, err
	}
	m.remember(s.URN, func(h *history) { h.justRead = true })

	err = m.lookAndGuard(ctx, e)
	switch {
	case cluster.IsUnreachable(err) && m.DeleteUnreachable:
		s.Log.Warn(fmt.Sprintf("%s is dropped from state, because the cluster is unreachable and deleteUnreachable is set", e.address))
		return Result{}, nil
	case cluster.IsUnreachable(err) && m.SkipUpdateUnreachable:
		return Result{stored.ID, stored.Outputs}, nil
	case err != nil || e.gone:
		return Result{}, err
	}

	record := e.record
	receipt := m.plan(ctx, e, m.shapeOf(ctx, e.kind)).ReceiptForRefresh()
	record.Object.Object, record.Receipt = e.live, &receipt
	if !e.unproven {
		record.Cluster = m.cluster.Identity(ctx).Or(record.Cluster)
	}
	return Result{stored.ID, record.Encode(s.Redactor)}, nil
}
