package resource

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/plumbline-dev/plumbline/internal/ownership"
	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/ready"
	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// skipsAwait lets an object's annotation override the provider's setting in either direction.
func (m *Manager) skipsAwait(declared tree.Object) bool {
	if given := annotation(declared, "skipAwait"); given != "" {
		return given == "true"
	}
	return m.SkipAwait
}

func (m *Manager) ruleFor(ctx context.Context, e *existing) ready.Rule {
	kind := e.kind.GroupKind()
	switch waitFor := annotation(e.declared.Object, "waitFor"); {
	case m.skipsAwait(e.declared.Object):
		return ready.Rule{}
	case waitFor != "":
		rule, _ := ready.WaitFor(kind, waitFor) // Check has reported a bad one
		return rule
	case kind.String() == "ServiceAccount" && m.cluster.OlderThan(ctx, 1, 24):
		return ready.HasToken
	case ready.For(kind).Judge == nil && m.AwaitAll:
		return ready.Current
	}
	return ready.For(kind)
}

// finish waits for the object that a write was answered with, and returns the state to store
// whether or not it becomes ready.
func (m *Manager) finish(op operation, e *existing, record state.Record, written tree.Object, receipt plan.Receipt) (Result, error) {
	identity := m.cluster.Identity(op.writes)
	if uid(written) == uid(record.Object.Object) {
		identity = identity.Or(record.Cluster)
	}
	rule, ctx := m.ruleFor(op.waits, e), op.waits
	if rule.Timeout > 0 && !op.timeoutGiven {
		var cancel context.CancelFunc
		ctx, cancel = withTimeout(ctx, rule.Timeout)
		defer cancel()
	}
	latest, unmet := m.waiter.Until(ctx, e.ref, written, rule, e.Log)
	record.Object, record.Receipt, record.Cluster = state.Document{Object: latest}, &receipt, identity
	m.notePending(e, written)
	return e.outcome(record, unmet)
}

// outcome keeps a failed wait in the record, because a refresh erases the engine's own note of it.
func (e *existing) outcome(record state.Record, unmet *ready.Unmet) (result Result, err error) {
	if record.Unfinished = ""; unmet != nil {
		err = errors.New(unmet.About(e.address.String() + " is not ready"))
		record.Unfinished = e.Redactor.Redact(strings.ReplaceAll(unmet.Error(), "\n", "; "))
	}
	if e.Patch || !e.isNew() {
		record.Object.Secrets = slices.Concat(record.Object.Secrets, e.othersValues(record))
	}
	return Result{ID: addressOf(e.Subject, record.Object.Object).id(), Outputs: record.Encode(e.Redactor)}, err
}

// othersValues finds what another Pulumi resource, such as a Patch or its target, has put in the object.
// It may be secret there, and this resource cannot know.
func (e *existing) othersValues(record state.Record) state.Secrets {
	object := record.Object.Object
	ledger := ownership.Read(object, record.FieldManager)
	if e.Patch {
		ledger = ledger.Only(record.FieldManager)
	}
	var found state.Secrets
	for _, manager := range ledger.Others().Where(ownership.Manager.ByPulumi) {
		for _, path := range manager.Paths() {
			value := path.In(object)
			if _, isNumber := tree.Number(value); !tree.IsZero(value) && value != true && !isNumber && !tree.Equal(value, path.In(record.Sent.Object)) {
				found = append(found, path.UpToList())
			}
		}
	}
	return found
}

// isUnreadyJob reports whether the annotation replaceUnready asks for a replacement.
func (m *Manager) isUnreadyJob(ctx context.Context, e *existing) bool {
	if annotation(e.declared.Object, "replaceUnready") != "true" {
		return false
	}
	if e.kind.GroupKind().String() != "Job.batch" || e.Patch {
		e.Log.Warn(fmt.Sprintf("%s: pulumi.com/replaceUnready applies to Jobs only", e.address))
		return false
	}
	if e.live == nil {
		return false
	}
	rule := ready.For(e.kind.GroupKind())
	unmet := m.waiter.Check(ctx, e.ref, e.live, rule)
	if unmet != nil {
		// It may have finished since the snapshot.
		if fresh, _ := m.cluster.Get(ctx, e.ref); fresh != nil {
			unmet = m.waiter.Check(ctx, e.ref, fresh, rule)
		}
	}
	if unmet != nil {
		e.Log.Warn(fmt.Sprintf("%s is replaced, as pulumi.com/replaceUnready asks: %s", e.address, unmet.Missing))
	}
	return unmet != nil
}
