// Package resource is the life of one Kubernetes object: check, diff, create, read, update, delete.
package resource

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"sync"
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

	DeleteUnreachable     bool
	SkipUpdateUnreachable bool
	MuteDeprecations      bool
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
	Log       Logger
	Redactor  *state.Redactor
}

// Manager serves one configured provider for one run. It is safe for concurrent use.
type Manager struct {
	Settings
	cluster *cluster.Cluster
	writer  apply.Writer
	waiter  ready.Waiter

	// running ends when the user interrupts.
	running context.Context
	cancel  context.CancelCauseFunc

	mu        sync.Mutex
	histories map[string]history
	crds      map[schema.GroupKind]declaredCRD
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
		Settings: settings, cluster: c, writer: apply.ServerSide{Cluster: c}, waiter: ready.Waiter{Cluster: c},
		histories: map[string]history{}, crds: map[schema.GroupKind]declaredCRD{},
	}
	if settings.ClientSide {
		m.writer = apply.ClientSide{Cluster: c}
	}
	m.running, m.cancel = context.WithCancelCause(context.Background())
	return m
}

// Cancel stops every wait. Writes in flight finish, so that they are recorded.
func (m *Manager) Cancel() { m.cancel(errors.New("interrupted")) }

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
	writes context.Context // ends at the timeout
	waits  context.Context // ends at the timeout, or on Cancel
	end    func()
}

func (m *Manager) begin(ctx context.Context, s Subject, custom time.Duration, inputs tree.Object) operation {
	seconds, _ := strconv.Atoi(annotation(inputs, "timeoutSeconds"))
	timeout := cmp.Or(custom, time.Duration(max(seconds, 0))*time.Second, defaultTimeout)
	writes, endWrites := context.WithTimeoutCause(m.relayWarnings(context.WithoutCancel(ctx), s), timeout,
		fmt.Errorf("timed out after %v", timeout))
	waits, endWaits := context.WithCancelCause(writes)
	stop := context.AfterFunc(m.running, func() { endWaits(context.Cause(m.running)) })
	return operation{writes, waits, func() { stop(); endWaits(nil); endWrites() }}
}

// reading returns a context for calls that only read, which ends on Cancel.
func (m *Manager) reading(ctx context.Context, s Subject) (context.Context, func()) {
	op := m.begin(ctx, s, 0, nil)
	return op.waits, op.end
}

// newManagerName lets a retry tell its own object from anybody else's. The random part tells
// an object from its replacement.
func (m *Manager) newManagerName(urn string) string {
	sum := sha256.Sum256([]byte(m.ProviderID + "\x00" + urn))
	return "pulumi-kubernetes-" + hex.EncodeToString(sum[:4]) + "-" + randomSuffix(nil)
}

// randomSuffix returns eight hex digits, which the seed decides if there is one.
func randomSuffix(seed []byte) string {
	if len(seed) == 0 {
		seed = []byte(rand.Text())
	}
	sum := sha256.Sum256(seed)
	return hex.EncodeToString(sum[:4])
}

const annotationPrefix = "pulumi.com/"

func annotation(object tree.Object, name string) string {
	return tree.String(object, "metadata", "annotations", annotationPrefix+name)
}
