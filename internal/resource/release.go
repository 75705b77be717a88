package resource

import (
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/retry"

	"github.com/plumbline-dev/plumbline/internal/apply"
	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// release ends a resource's part in an object that stays. It removes the fields that nobody else
// holds, except those that the object cannot do without.
func (m *Manager) release(op operation, e *existing) error {
	e.releasing = true
	err := retry.OnError(replanning, apierrors.IsConflict, func() error {
		if err := m.look(op.waits, e, m.cluster.Get); err != nil || e.gone {
			return err
		}
		t := m.shapeOf(op.waits, e.kind)
		e.declared.Object = plan.WrittenBy(t.Type, e.live, nil)
		p := m.plan(op.waits, e, t)
		if len(p.Ledger.Ours()) == 0 {
			return nil
		}
		change := e.change(p, t, p.Ledger.Ours().Latest().Name)
		wanted := change.Remove
		// One request, where an apply would first leave a record of the fields that it then fails to remove.
		writer := apply.ClientSide{Cluster: m.cluster}
		_, err := writer.Update(op.writes, change)
		if isVerdict(err) {
			if change.Remove, err = removable(op, writer, change); err == nil {
				_, err = writer.Update(op.writes, change)
			}
		}
		for _, path := range wanted {
			if err == nil && !slices.ContainsFunc(change.Remove, path.HasPrefix) {
				e.Log.Warn(fmt.Sprintf("%s: %s keeps its value, because the server does not let it be removed", e.address, path))
			}
		}
		return err
	})
	if err != nil && !apierrors.IsNotFound(err) {
		return refused(e.address, "release its fields in", err)
	}
	return nil
}

// isVerdict reports whether the server refused the object itself, as opposed to the request.
func isVerdict(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err) && !deniedByRBAC(err)
}

// removable finds by dry runs the removals that the server accepts. One may allow another, as a
// mount's does its volume's.
func removable(op operation, writer apply.Writer, change apply.Change) ([]tree.Path, error) {
	var accepted []tree.Path
	rest := slices.Clone(change.Remove)
	change.DryRun = true
	for i := 0; i < len(rest); i++ {
		change.Remove = append(slices.Clip(accepted), rest[i])
		switch _, err := writer.Update(op.waits, change); {
		case err == nil:
			accepted, rest, i = change.Remove, slices.Delete(rest, i, i+1), -1
		case !isVerdict(err):
			return nil, err
		}
	}
	return accepted, nil
}
