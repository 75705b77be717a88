// Package apply carries out a planned write. Given the same plan, each mode leaves the same object.
package apply

import (
	"cmp"
	"context"
	"strings"

	"github.com/plumbline-dev/plumbline/internal/cluster"
	"github.com/plumbline-dev/plumbline/internal/ownership"
	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/shape"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Change is a planned write to an object that exists.
type Change struct {
	Ref   cluster.Ref
	Shape *shape.Type
	// Live is the read that the plan was made from. The write fails with a Conflict if it is out of date.
	Live tree.Object
	plan.Write
	cluster.WriteOptions
	// Ledger is Live's. What ours hold in it passes to WriteOptions.Manager.
	Ledger ownership.Ledger
	// Claim is the mark to leave on an object that is being taken over.
	Claim string
}

// Writer is an apply mode.
type Writer interface {
	// Manager returns the field manager to write as. requested comes from the program, and
	// stored from state or, for a new object, from the resource's identity.
	Manager(requested, stored string, isNew bool) string
	// Update returns the server's answer.
	Update(ctx context.Context, change Change) (tree.Object, error)
}

// ServerSide lets the server merge.
type ServerSide struct{ Cluster *cluster.Cluster }

// Manager implements Writer.
func (ServerSide) Manager(requested, stored string, _ bool) string { return cmp.Or(requested, stored) }

// Update implements Writer. An apply removes exactly what its manager held and no longer sends.
// So ownership is first set to match the plan, which leaves the content to one atomic apply.
func (s ServerSide) Update(ctx context.Context, change Change) (tree.Object, error) {
	// A dry run cannot rest on an earlier write, and the two modes give the same object.
	if change.DryRun || !change.fitsApply() {
		return ClientSide(s).Update(ctx, change)
	}
	live := change.Live
	entries, changed, err := change.ownership(true)
	if err != nil {
		return nil, err
	}
	if changed {
		ops := []cluster.PatchOp{
			{Op: "add", Path: "/metadata/managedFields", Value: entries},
			{Op: "add", Path: "/metadata/resourceVersion", Value: tree.Get(live, "metadata", "resourceVersion")},
		}
		if live, err = s.Cluster.Patch(ctx, change.Ref, ops, change.WriteOptions); err != nil {
			return nil, err
		}
	}
	desired := tree.CloneObject(change.Desired)
	for _, name := range []string{"name", "namespace", "uid", "resourceVersion"} {
		tree.Fields("metadata", name).Set(desired, tree.Get(live, "metadata", name))
	}
	return s.Cluster.Apply(ctx, change.Ref, desired, change.WriteOptions)
}

func (c Change) ownership(applies bool) (entries []any, changed bool, err error) {
	transfer := ownership.Transfer{
		Manager: c.Manager, Applies: applies, APIVersion: c.Ref.Kind.GroupVersion().String(), Desired: c.Desired, Claim: c.Claim,
	}
	if applies {
		transfer.Seize = c.Remove
	}
	return c.Ledger.After(transfer)
}

// fitsApply reports whether an apply can express the change.
func (c Change) fitsApply() bool {
	// With the last field that its manager held, an apply also removes the siblings that nobody holds.
	for _, path := range c.Remove {
		if parent := path[:len(path)-1]; tree.IsZero(parent.In(c.Desired)) && c.hasOrphansIn(parent) {
			return false
		}
	}
	return c.Shape.KeysAreSound(c.Desired)
}

func (c Change) hasOrphansIn(parent tree.Path) bool {
	for len(parent) > 1 && tree.IsZero(parent[:len(parent)-1].In(c.Desired)) {
		parent = parent[:len(parent)-1]
	}
	return !tree.IsZero(parent.In(c.Result(c.Shape, c.Live))) && len(c.Ledger.Within(parent).Others()) == 0
}

// ClientSide merges here, by the schema, and sends the result.
type ClientSide struct{ Cluster *cluster.Cluster }

// Manager implements Writer. A new object gets a name of its own in this mode too, by which a
// retry can know it.
func (ClientSide) Manager(_, stored string, isNew bool) string {
	if isNew {
		return stored
	}
	return ownership.ClientSideManager
}

// Update implements Writer. It patches, as apply does, so both modes need the same permissions.
func (c ClientSide) Update(ctx context.Context, change Change) (tree.Object, error) {
	result := change.Result(change.Shape, change.Live)
	entries, changed, err := change.ownership(false)
	if err != nil {
		return nil, err
	}
	if changed {
		tree.Fields("metadata", "managedFields").Set(result, entries)
	}
	var ops []cluster.PatchOp
	for _, name := range tree.Keys(result, change.Live) {
		value, present := result[name]
		switch {
		case !present:
			ops = append(ops, cluster.PatchOp{Op: "remove", Path: "/" + pointerEscapes.Replace(name)})
		case name == "metadata" || !tree.Equal(value, change.Live[name]): // the resourceVersion always goes
			ops = append(ops, cluster.PatchOp{Op: "add", Path: "/" + pointerEscapes.Replace(name), Value: value})
		}
	}
	return c.Cluster.Patch(ctx, change.Ref, ops, change.WriteOptions)
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")
