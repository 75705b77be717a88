package resource

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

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
	switch {
	case cluster.IsUnreachable(err) && m.DeleteUnreachable:
		WarnDropped(s.Log, e.address)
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
	case !m.isRecorded(e):
		s.Log.Warn(fmt.Sprintf("%s is left alone: the recorded object is gone, and this is another of its name", e.address))
		return nil
	}
	if ledger := ownership.Read(e.live); ledger.Claim() != "" && ledger.Claim() != e.record.Claim {
		return m.handOver(op, e, ledger)
	}
	if _, kept := m.kept.Load(uid(e.live)); kept {
		return m.handBack(op, e)
	}

	target := uid(e.live)
	options := metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(target), PropagationPolicy: new(propagation(e.declared))}
	held, err := m.cluster.Delete(op.writes, e.ref, options)
	if err != nil {
		return refused(e.address, "delete", err)
	}
	if held != nil {
		e.live = held // the newer the reading, the likelier that a running watch has missed nothing
	}
	if m.skipsAwait(e.declared.Object) && skipsDeleteWait[e.kind.Kind] {
		return nil
	}
	if _, unmet := m.waiter.Until(op.waits, e.ref, e.live, ready.Gone, s.Log); unmet != nil {
		return errors.New(unmet.About(e.address.String() + " is not gone"))
	}
	return nil
}

// isRecorded reports whether the live object is the one in state, or one that has taken its place with our knowledge.
func (m *Manager) isRecorded(e *existing) bool {
	recorded, planned := uid(e.record.Object.Object), m.remember(e.URN, func(*history) {}).predecessor
	return e.isNew() || recorded == uid(e.live) || ownership.Read(e.live).Has(ownership.Restores(recorded)) ||
		planned != nil && planned.uid == recorded && planned.standIn == uid(e.live)
}

// handBack undoes a takeover, when the program has gone back to the resource that had the object before.
func (m *Manager) handBack(op operation, e *existing) error {
	e.Log.Info(fmt.Sprintf("%s stays: the resource that it was taken over from is still in the program", e.address))
	err := retry.OnError(replanning, apierrors.IsConflict, func() error {
		if err := m.look(op.waits, e, m.cluster.Get); err != nil || e.gone {
			return err
		}
		_, err := m.cluster.Patch(op.writes, e.ref, []cluster.PatchOp{
			{Op: "add", Path: "/metadata/managedFields", Value: ownership.Read(e.live).Without(e.record.Claim, e.record.FieldManager)},
			{Op: "add", Path: "/metadata/resourceVersion", Value: versionPath.In(e.live)},
		}, cluster.WriteOptions{Manager: e.record.FieldManager})
		return err
	})
	if err != nil {
		return refused(e.address, "hand back", err)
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
