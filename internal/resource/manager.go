// Package resource is the life of one Kubernetes object: check, diff, create, read, update, delete.
package resource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/plumbline-dev/plumbline/internal/apply"
	"github.com/plumbline-dev/plumbline/internal/cluster"
	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/ready"
	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Settings are the provider's configuration, as far as it bears on objects.
type Settings struct {
	// ProviderID keeps apart the objects of two stacks with the same name.
	ProviderID string

	ClientSide       bool
	Force            bool
	ConfigMapMutable bool
	SecretMutable    bool
	DriftPolicy      plan.Policy
	StrictFields     bool
	ManagedBy        string
	Upsert           bool
	SkipAwait        bool
	AwaitAll         bool

	DeleteUnreachable     bool
	SkipUpdateUnreachable bool
	MuteDeprecations      bool
	MuteHooks             bool
}

// Logger takes messages about one resource, and masks its secrets in them.
type Logger interface {
	Info(text string)
	Warn(text string)
	// Status replaces the resource's status line.
	Status(text string)
	// WarnRun is Warn for what concerns the whole run.
	WarnRun(text string)
}

// Subject is the Pulumi resource that a call is about.
type Subject struct {
	URN, Name string
	Kind      schema.GroupVersionKind // as the type token has it
	Patch     bool
	Log       Logger
	Redactor  *state.Redactor
}

// Lifecycle serves one sort of resource, for one configured provider and one run. It is safe for concurrent use.
type Lifecycle interface {
	Check(context.Context, CheckRequest) (checked state.Document, failures []string, err error)
	Diff(context.Context, ChangeRequest) (Difference, error)
	Create(context.Context, Subject, state.Document, Action) (Result, error)
	Read(context.Context, Subject, Stored) (Result, error)
	Update(context.Context, ChangeRequest, Action) (Result, error)
	Delete(context.Context, Subject, Stored, time.Duration) error
}

// Manager is the Lifecycle of objects in a cluster.
type Manager struct {
	Settings
	cluster *cluster.Cluster
	waiter  ready.Waiter

	// running ends when the user interrupts.
	running context.Context
	cancel  context.CancelCauseFunc

	mu        sync.Mutex
	histories map[string]history
	crds      map[schema.GroupKind]declaredCRD
	pending   []pendingObject

	// willMake has the addresses at which this preview makes a new object.
	willMake sync.Map
	// willShiftQuota has the namespaces in which this preview changes a quota, or what fills one.
	willShiftQuota sync.Map
	// kept has the UIDs of the objects that were taken over from a resource that the program still declares.
	kept     sync.Map
	underway atomic.Int64
}

// history is what the calls of this run have shown about one resource.
type history struct {
	justRead bool
	// predecessor is the object that a Check without old inputs would be replacing.
	predecessor *predecessor
}

// NewManager does no I/O.
func NewManager(c *cluster.Cluster, settings Settings) *Manager {
	m := &Manager{
		Settings: settings, cluster: c, waiter: ready.Waiter{Cluster: c},
		histories: map[string]history{}, crds: map[schema.GroupKind]declaredCRD{},
	}
	m.running, m.cancel = context.WithCancelCause(context.Background())
	return m
}

// Cancel stops every wait. Writes in flight finish, so that they are recorded.
func (m *Manager) Cancel() { m.cancel(errors.New("interrupted")) }

// writerFor uses an apply in either mode where the write is to establish who holds which field.
func (m *Manager) writerFor(e *existing) apply.Writer {
	if m.ClientSide && e.role() == plan.Owner {
		return apply.ClientSide{Cluster: m.cluster}
	}
	return apply.ServerSide{Cluster: m.cluster}
}

// remember lets change edit a resource's history, and returns the history as it was.
func (m *Manager) remember(urn string, change func(*history)) history {
	m.mu.Lock()
	defer m.mu.Unlock()
	before := m.histories[urn]
	after := before
	change(&after)
	m.histories[urn] = after
	return before
}

const defaultTimeout = 10 * time.Minute

// operation is one call that may write or wait.
type operation struct {
	writes       context.Context // ends at the timeout
	waits        context.Context // ends at the timeout, or on Cancel
	timeoutGiven bool
	end          func()
}

func (m *Manager) begin(ctx context.Context, s Subject, action Action, inputs tree.Object) operation {
	seconds, _ := strconv.Atoi(annotation(inputs, "timeoutSeconds"))
	timeout := cmp.Or(action.Timeout, time.Duration(max(seconds, 0))*time.Second)
	patience := cluster.Patience{Stop: m.running, Tell: s.Log.Status}
	if action.Preview {
		timeout, patience.Limit = 0, cluster.PlanningPatience
	}
	ctx = cluster.WithPatience(m.relayWarnings(context.WithoutCancel(ctx), s), patience)
	writes, endWrites := withTimeout(ctx, cmp.Or(timeout, defaultTimeout))
	waits, endWaits := context.WithCancelCause(writes)
	stop := context.AfterFunc(m.running, func() { endWaits(context.Cause(m.running)) })
	m.underway.Add(1)
	return operation{writes, waits, timeout > 0, func() { stop(); endWaits(nil); endWrites(); m.underway.Add(-1) }}
}

func withTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, timeout, fmt.Errorf("timed out after %v", timeout))
}

// reading returns a context for calls that only read, which ends on Cancel.
func (m *Manager) reading(ctx context.Context, s Subject) (context.Context, func()) {
	op := m.begin(ctx, s, Action{Preview: true}, nil)
	return op.waits, op.end
}

const annotationPrefix = "pulumi.com/"

func annotation(object tree.Object, name string) string {
	return tree.String(object, "metadata", "annotations", annotationPrefix+name)
}
