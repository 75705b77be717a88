package resource

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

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
type Result struct {
	ID      string
	Outputs state.Document
}

// Create makes a new object.
func (m *Manager) Create(ctx context.Context, s Subject, inputs state.Document, action Action) (Result, error) {
	inputs = inputs.Dashed()
	op := m.begin(ctx, s, action.Timeout, inputs.Object)
	defer op.end()
	a := addressOf(s, inputs.Object)
	record := state.Record{
		Sent: inputs, InitialAPIVersion: a.kind.GroupVersion().String(),
		FieldManager: m.writer.Manager(annotation(inputs.Object, "patchFieldManager"), m.newManagerName(s.URN), true),
	}
	if action.Preview {
		return m.previewCreate(op.waits, s, a, record)
	}
	return m.create(op, s, a, record)
}

// create makes the object that record.Sent declares, at a.
func (m *Manager) create(op operation, s Subject, a address, record state.Record) (Result, error) {
	if err := m.cluster.Reach(op.waits); err != nil {
		return Result{}, refused(a, "create", err)
	}
	var created tree.Object
	var t kindShape
	err := m.whileArriving(op.waits, s, a, func() error {
		resource, err := m.cluster.Resolve(op.waits, a.kind)
		if err != nil {
			return err
		}
		t = m.shapeOf(op.waits, a.kind)
		options := cluster.WriteOptions{Manager: record.FieldManager, Strict: t.strictWrites(a.kind)}
		created, err = m.cluster.Create(op.writes, a.in(resource), bodyFor(a, t, record.Sent.Object), options)
		return err
	})
	if err != nil {
		return Result{}, refused(a, "create", err)
	}
	receipt := plan.NewReceipt(t.Type, record.Sent.Object, created)
	return m.recorded(op.writes, s, record, created, receipt), nil
}

// bodyFor gives an object that is made again the name that the server generated for it before.
func bodyFor(a address, t kindShape, declared tree.Object) tree.Object {
	body := plan.ForCreate(t.Type, declared)
	if a.name != "" {
		namePath.Set(body, a.name)
	}
	return body
}

// recorded returns the state after a write that the server answered with object.
func (m *Manager) recorded(ctx context.Context, s Subject, record state.Record, object tree.Object, receipt plan.Receipt) Result {
	identity := m.cluster.Identity(ctx)
	if uid(object) == uid(record.Object.Object) {
		identity = identity.Or(record.Cluster)
	}
	record.Object, record.Receipt, record.Cluster, record.Unfinished = state.Document{Object: object}, &receipt, identity, ""
	return Result{addressOf(s, object).id(), record.Encode(s.Redactor)}
}

// The engine orders resources by their declared dependencies only, and a CRD takes a moment to be
// served. These bound the wait for a kind or namespace that is missing.
const (
	arrivalGrace    = 5 * time.Second
	arrivalOfOwnCRD = time.Minute
	arrivalPoll     = 200 * time.Millisecond
)

// whileArriving repeats write while what it needs may be about to exist.
func (m *Manager) whileArriving(ctx context.Context, s Subject, a address, write func() error) error {
	for start := time.Now(); ; {
		err, patience := write(), arrivalGrace
		missing := cluster.AsUnknownKind(err) != nil || apierrors.IsNotFound(err)
		if m.crdOf(a.kind).changing {
			if !missingNamespace(err) {
				patience = arrivalOfOwnCRD
			}
			if rejectedFields(err) {
				missing, patience = true, arrivalGrace
			}
		}
		if !missing || time.Since(start) > patience {
			return err
		}
		s.Log.Status(fmt.Sprintf("waiting: %v", err))
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", context.Cause(ctx), err)
		case <-time.After(arrivalPoll):
		}
	}
}

func missingNamespace(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && status.ErrStatus.Details != nil && status.ErrStatus.Details.Kind == "namespaces"
}

// rejectedFields covers the ways in which the three kinds of write refuse a field that a CRD lacks.
func rejectedFields(err error) bool {
	return apierrors.IsBadRequest(err) || apierrors.IsInvalid(err) || apierrors.ReasonForError(err) == "" && isStatus(err)
}

func isStatus(err error) bool {
	_, is := errors.AsType[*apierrors.StatusError](err)
	return is
}

func (m *Manager) previewCreate(ctx context.Context, s Subject, a address, record state.Record) (Result, error) {
	t := m.shapeOf(ctx, a.kind)
	body := bodyFor(a, t, record.Sent.Object)
	// Check has validated a replacement, with allowance for what its predecessor holds.
	if m.remember(s.URN, func(*history) {}).predecessor == nil {
		err := m.dryRunCreate(ctx, a, body)
		if apierrors.IsAlreadyExists(err) && record.Object.Object == nil {
			s.Log.Warn(fmt.Sprintf("%s already exists; `up` will fail unless it is deleted first", a))
		}
		if err := weigh(s, a, t.Type, body, "create", err); err != nil {
			return Result{}, err
		}
	}
	record.Object, record.Receipt = state.Document{Object: withUnknownAssignments(a, t, body)}, nil
	return Result{Outputs: record.Encode(s.Redactor)}, nil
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
	if spec := tree.Map(object, "spec"); a.kind.GroupKind().String() == "Service" && spec["type"] != "ExternalName" {
		paths = append(paths, tree.Fields("spec", "clusterIP"), tree.Fields("spec", "clusterIPs"))
		for i := range tree.List(spec, "ports") {
			if spec["type"] == "NodePort" || spec["type"] == "LoadBalancer" {
				paths = append(paths, tree.Fields("spec", "ports").Index(i).Field("nodePort"))
			}
		}
	}
	for _, path := range paths {
		if tree.IsZero(path.In(object)) {
			path.Set(object, tree.Unknown{})
		}
	}
	return object
}
