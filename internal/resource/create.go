package resource

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilrand "k8s.io/apimachinery/pkg/util/rand"

	"github.com/plumbline-dev/plumbline/internal/cluster"
	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Action is what Create and Update are told beside the resource.
type Action struct {
	Preview bool
	Timeout time.Duration // zero unless the program sets customTimeouts
}

// Result is a resource as it is to be stored. An empty ID means that there is no object.
// With an ID and an error, the object exists and is not ready.
type Result struct {
	ID      string
	Outputs state.Document
	Inputs  *state.Document // set by an import only
}

// Create makes a new object, takes over one that it may, or lays a Patch on its target.
func (m *Manager) Create(ctx context.Context, s Subject, inputs state.Document, action Action) (Result, error) {
	inputs = inputs.Dashed()
	op := m.begin(ctx, s, action, inputs.Object)
	defer op.end()
	a := addressOf(s, inputs.Object)
	e := &existing{Subject: s, address: a, declared: inputs, newManager: m.origin(s).NewManager()}
	e.record = state.Record{Sent: inputs, InitialAPIVersion: a.kind.GroupVersion().String()}
	e.record.FieldManager = m.writerFor(e).Manager(annotation(inputs.Object, "patchFieldManager"), e.newManager, true)
	switch {
	case action.Preview && s.Patch:
		return m.previewUpdate(op.waits, e)
	case action.Preview:
		return m.previewCreate(op.waits, e, e.record)
	}
	if err := m.cluster.Reach(op.waits); err != nil {
		return Result{}, refused(a, "create", err)
	}
	if s.Patch {
		return m.converge(op, e)
	}
	if e.name == "" {
		e.name = m.generateName(op.waits, e)
	}
	for {
		result, err := m.post(op, e, e.record)
		if !apierrors.IsAlreadyExists(err) {
			return result, err
		}
		if result, vacated, err := m.meet(op, e, err); !vacated {
			return result, err
		}
	}
}

// generateName does the server's job, because a create without a name could not be repeated safely.
func (m *Manager) generateName(ctx context.Context, e *existing) string {
	if name := m.unrecordedName(ctx, e.Subject, e.declared.Object); name != "" {
		return name
	}
	const longestPrefix, suffixLength = 58, 5
	prefix := tree.String(e.declared.Object, "metadata", "generateName")
	return prefix[:min(len(prefix), longestPrefix)] + utilrand.String(suffixLength)
}

// post makes the object that record.Sent declares, and waits for it.
func (m *Manager) post(op operation, e *existing, record state.Record) (Result, error) {
	var created tree.Object
	var t kindShape
	err := m.whileArriving(op.waits, e, func() error {
		resource, err := m.cluster.Resolve(op.waits, e.kind)
		if err != nil {
			return err
		}
		e.ref, t = e.in(resource), m.shapeOf(op.waits, e.kind)
		options := cluster.WriteOptions{Manager: record.FieldManager, Strict: t.strictWrites(e.kind)}
		created, err = m.cluster.Create(op.writes, e.ref, m.marked(e, bodyFor(e.address, t, record.Sent.Object)), options)
		return err
	})
	if err != nil {
		return Result{}, refused(e.address, "create", err)
	}
	record.Claim = ""
	return m.finish(op, e, record, created, plan.NewReceipt(t.Type, record.Sent.Object, created))
}

// bodyFor gives an object that is made again the name that was generated for it before.
func bodyFor(a address, t kindShape, declared tree.Object) tree.Object {
	body := plan.ForCreate(t.Type, declared)
	if a.name != "" {
		namePath.Set(body, a.name)
	}
	return body
}
