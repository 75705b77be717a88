package resource

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/plumbline-dev/plumbline/internal/cluster"
	"github.com/plumbline-dev/plumbline/internal/ownership"
	"github.com/plumbline-dev/plumbline/internal/ready"
	"github.com/plumbline-dev/plumbline/internal/state"
)

// Delete removes the recorded object, and no other of its name, and waits until it is gone.
func (m *Manager) Delete(ctx context.Context, s Subject, stored Stored, timeout time.Duration) error {
	e, err := load(s, stored, stored.Inputs, nil)
	if err != nil {
		return err
	}
	op := m.begin(ctx, s, Action{Timeout: timeout}, e.declared.Object)
	defer op.end()

	err = m.lookAndGuard(op.waits, e)
	recorded := types.UID(uid(e.record.Object.Object))
	switch {
	case cluster.IsUnreachable(err) && m.DeleteUnreachable:
		e.warnDropped()
		return nil
	case err != nil:
		return err
	case e.gone && e.unproven:
		s.Log.Warn(fmt.Sprintf("%s is not in this cluster, and state does not say which cluster it was in", e.address))
		return nil
	case e.gone:
		return nil
	case e.Patch:
		return m.release(op, e)
	case recorded != "" && string(recorded) != uid(e.live):
		s.Log.Warn(fmt.Sprintf("%s is left alone: the recorded object is gone, and this is another of its name", e.address))
		return nil
	}
	if ledger := ownership.Read(e.live); ledger.Claim() != "" && ledger.Claim() != e.record.Claim {
		return m.handOver(op, e, ledger)
	}

	target := uid(e.live)
	options := metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(target), PropagationPolicy: new(propagation(e.declared))}
	if err := m.cluster.Delete(op.writes, e.ref, options); err != nil {
		return refused(e.address, "delete", err)
	}
	if m.skipsAwait(e.declared.Object) && skipsDeleteWait[e.kind.Kind] {
		return nil
	}
	if _, unmet := m.waiter.Until(op.waits, e.ref, e.live, ready.Gone, s.Log); unmet != nil {
		return errors.New(unmet.About(e.address.String() + " is not gone"))
	}
	return nil
}

// handOver leaves an object to the resource that has taken it over.
func (m *Manager) handOver(op operation, e *existing, ledger ownership.Ledger) error {
	if m.origin(e.Subject).Names(ledger.Claim()) {
		e.Log.Warn(fmt.Sprintf("%s was not replaced but kept: its successor has the same name, and took it over. "+
			"To make it anew, set deleteBeforeReplace", e.address))
	} else {
		e.Log.Info(fmt.Sprintf("%s stays: another resource has taken it over", e.address))
	}
	if !ledger.Has(ownership.Claimant(ledger.Claim())) {
		return nil // the two may share a manager by now, so there is no telling their fields apart
	}
	return m.release(op, e)
}

// skipsDeleteWait are the kinds whose deletion skipAwait applies to.
var skipsDeleteWait = map[string]bool{
	"Namespace": true, "Pod": true, "ReplicationController": true, "Deployment": true, "StatefulSet": true, "DaemonSet": true, "Job": true,
}

func propagation(inputs state.Document) metav1.DeletionPropagation {
	switch strings.ToLower(annotation(inputs.Object, "deletionPropagationPolicy")) {
	case "orphan":
		return metav1.DeletePropagationOrphan
	case "background":
		return metav1.DeletePropagationBackground
	}
	return metav1.DeletePropagationForeground
}
