package release

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/plumbline-dev/plumbline/internal/chart"
	"github.com/plumbline-dev/plumbline/internal/report"
	"github.com/plumbline-dev/plumbline/internal/resource"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Inspect returns the drift of the release itself, and then that of each of its objects. It needs no chart.
func (m *Manager) Inspect(ctx context.Context, s resource.Subject, stored resource.Stored, _ tree.Patterns) []resource.Inspection {
	r, err := decode(stored)
	own := resource.Inspection{Kind: "Release", Namespace: r.Namespace, Name: r.Name}
	c := m.begin(ctx, s, r.spec, resource.Action{Preview: true})
	defer c.end()
	proven := false
	if err == nil {
		err = c.open(r.spec)
	}
	if err == nil {
		proven, err = c.guard(r)
	}
	var ch change
	switch {
	case err != nil:
	case c.busy(r.spec) != nil:
		err = fmt.Errorf("%w: revision %d is %s", ErrBusy, c.history.last().Version, c.history.last().Info.Status)
	case !c.history.installed() && !proven:
		err = resource.ErrUnproven
	case !c.history.installed():
		own.Changes = []report.Change{{Kind: report.Deleted, Drift: true}}
	default:
		own.Changes = c.revisionChanges(r)
		ch, err = c.repair(r)
	}
	if own.Unread = err; err == nil && tree.IsUnknown(tree.Get(stored.Outputs.Object, receiptKey, "members")) {
		own.Encrypted = []string{receiptKey + ".members"} // without it, a controller's change passes for a shared field
	}

	inspections := append([]resource.Inspection{own}, make([]resource.Inspection, len(ch.members))...)
	var group errgroup.Group
	group.SetLimit(parallelWrites)
	for i, member := range ch.members {
		group.Go(func() error {
			inspections[1+i] = c.batch.Inspect(member)
			return nil
		})
	}
	_ = group.Wait()
	return inspections
}

// ErrBusy is why a release in the middle of somebody's operation is not checked.
var ErrBusy = errors.New("an operation on it is under way")

func (c *call) revisionChanges(r record) []report.Change {
	last := c.history.last()
	change := report.Change{Kind: report.Changed, Drift: true, Manager: "helm", Time: last.Info.LastDeployed.UTC().Truncate(time.Second)}
	if i := slices.IndexFunc(c.history, r.is); r.Stored == "" && i >= 0 {
		r.Stored = chart.Identify(c.history[i].Chart) // the official provider's state lacks it
	}
	switch {
	case c.history.deployed() != last:
		change.Path, change.Live, change.Declared = "status", last.Info.Status.String(), "deployed"
	case !r.is(last) && (chart.Identify(last.Chart) != r.Stored || !hasValues(last, r.spec)):
		change.Path, change.Live, change.Declared = "revision", int64(last.Version), int64(r.Revision)
	default:
		return nil
	}
	return []report.Change{change}
}
