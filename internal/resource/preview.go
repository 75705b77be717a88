package resource

import (
	"context"
	"fmt"

	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/quota"
	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

func (m *Manager) previewCreate(ctx context.Context, e *existing, record state.Record) (Result, error) {
	t := m.shapeOf(ctx, e.kind)
	body := bodyFor(e.address, t, record.Sent.Object)
	m.willMake.Store(e.address.anyVersion(), true)
	// Check has validated a replacement, with allowance for what its predecessor holds.
	if m.remember(e.URN, func(*history) {}).predecessor == nil {
		err := m.dryRunCreate(ctx, e.address, body, false)
		// Whoever may not make the dry run learns of an object in the way all the same.
		if err != nil && e.isNew() && e.name != "" && m.look(ctx, e, m.cluster.Get) == nil && e.live != nil {
			m.foretellMeeting(ctx, e)
			if holder := newPredecessor(e); len(holder.allocated) > 0 {
				err = m.dryRunCreate(ctx, e.address, holder.withoutAllocations(body), false)
			}
		}
		if err := weigh(e.Subject, e.address, t.Type, body, "create", err); err != nil {
			return Result{}, err
		}
	} else {
		m.noteQuotaShift(e.address)
	}
	if !e.isNew() {
		body = plan.Write{Desired: body}.Result(t.Type, withoutAssignments(e.record.Object.Object)) // it will get the same defaults again
	}
	record.Object, record.Receipt = state.Document{Object: withUnknownAssignments(e.address, t, body)}, nil
	return Result{Outputs: record.Encode(e.Redactor)}, nil
}

// noteQuotaShift makes allowance for a change that a preview's later dry runs cannot see. In `up` they do see it.
func (m *Manager) noteQuotaShift(a address) {
	if quota.IsShiftedBy(a.kind.GroupKind()) {
		m.willShiftQuota.Store(a.namespace, true)
	}
}

// standIn is previewed for metadata that the server assigns. To Go and YAML programs, an unknown
// there would make the name unknown too, and every resource that refers to it would seem to change.
const standIn = "known-after-up"

// withUnknownAssignments marks what the server will choose for a new object. A dry run's values
// would be wrong, and would make the plan depend on the credentials.
func withUnknownAssignments(a address, t kindShape, object tree.Object) tree.Object {
	uidPath.Set(object, standIn)
	versionPath.Set(object, standIn)
	paths := []tree.Path{namePath}
	if t.Fields["status"] != nil {
		paths = append(paths, tree.Fields("status"))
	}
	return withUnknowns(object, append(paths, allocations(a, object)...))
}

func withoutAssignments(recorded tree.Object) tree.Object {
	object := tree.CloneObject(recorded)
	delete(object, "status")
	for _, path := range allocations(addressOf(Subject{}, object), object) {
		path.Delete(object)
	}
	return object
}

// allocations are the fields of a Service that the server fills from its pools.
func allocations(a address, object tree.Object) (paths []tree.Path) {
	if spec := tree.Map(object, "spec"); a.kind.GroupKind().String() == "Service" && spec["type"] != "ExternalName" {
		paths = append(paths, tree.Fields("spec", "clusterIP"), tree.Fields("spec", "clusterIPs"))
		for i := range tree.List(spec, "ports") {
			if spec["type"] == "NodePort" || spec["type"] == "LoadBalancer" && spec["allocateLoadBalancerNodePorts"] != false {
				paths = append(paths, tree.Fields("spec", "ports").Index(i).Field("nodePort"))
			}
		}
	}
	return paths
}

func withUnknowns(object tree.Object, paths []tree.Path) tree.Object {
	for _, path := range paths {
		if tree.IsZero(path.In(object)) {
			path.Set(object, tree.Unknown{})
		}
	}
	return object
}

func (m *Manager) previewUpdate(ctx context.Context, e *existing) (Result, error) {
	if e.name != "" && !tree.HasUnknown(namespacePath.In(e.declared.Object)) || !e.isNew() {
		if err := m.observe(ctx, e); err != nil {
			return Result{}, err
		}
	}
	t := m.shapeOf(ctx, e.kind)
	_, remade := m.willMake.Load(e.anyVersion())
	if e.Patch && (remade || e.isNew() && e.live == nil) {
		return e.previewBlindPatch(t, remade), nil
	}
	p := m.plan(ctx, e, t)
	if p.Fate == plan.Orphaned && len(p.Edits) > 0 {
		e.Log.Warn(fmt.Sprintf("`up` may fail: %v", refused(e.address, "patch", errNoTarget)))
	}
	if err := e.obstacle(p); err != nil {
		return Result{}, err
	}
	m.noteQuotaShift(e.address)
	record := m.nextRecord(e, p)
	if p.Restore && p.Fate != plan.Recreated {
		m.remember(e.URN, func(h *history) { h.predecessor = nil })
		return m.previewCreate(ctx, e, record)
	}

	expected := p.Write.Result(t.Type, e.record.Object.Object)
	if e.live != nil {
		expected = p.Write.Result(t.Type, e.live)
		if err := m.rehearseUpdate(ctx, e, p, t, record.FieldManager); err != nil {
			return Result{}, err
		}
	}
	versionPath.Set(withUnknowns(expected, allocations(e.address, expected)), standIn)
	record.Object, record.Receipt = state.Document{Object: expected}, nil
	return Result{Outputs: record.Encode(e.Redactor)}, nil
}

func (m *Manager) rehearseUpdate(ctx context.Context, e *existing, p *plan.Plan, t kindShape, manager string) error {
	expected, err := p.Write.Result(t.Type, e.live), errNotAsked
	if change := e.change(p, t, manager); m.canDryRun(e.address, expected) {
		change.DryRun = true
		_, err = m.writerFor(e).Update(ctx, change)
	}
	return weigh(e.Subject, e.address, t.Type, expected, "update", err)
}

// previewBlindPatch is for a Patch whose target cannot be seen yet.
func (e *existing) previewBlindPatch(t kindShape, expected bool) Result {
	if e.gone && !expected {
		e.Log.Warn(fmt.Sprintf("`up` may fail: %v", refused(e.address, "patch", errNoTarget)))
	}
	record := e.record
	record.Sent, record.Receipt = e.declared, nil
	record.Object = state.Document{Object: withUnknownAssignments(e.address, t, tree.CloneObject(e.declared.Object))}
	return Result{Outputs: record.Encode(e.Redactor)}
}
