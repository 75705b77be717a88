package resource

import (
	"context"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/plumbline-dev/plumbline/internal/cluster"
	"github.com/plumbline-dev/plumbline/internal/ready"
	"github.com/plumbline-dev/plumbline/internal/state"
)

// Delete removes the recorded object, and no other of its name, and waits until it is gone.
func (m *Manager) Delete(ctx context.Context, s Subject, stored Stored, timeout time.Duration) error {
	e, err := load(s, stored, stored.Inputs, nil)
	if err != nil {
		return err
	}
	op := m.begin(ctx, s, timeout, e.declared.Object)
	defer op.end()

	err = m.lookAndGuard(op.waits, e)
	recorded := types.UID(uid(e.record.Object.Object))
	switch {
	case cluster.IsUnreachable(err) && m.DeleteUnreachable:
		s.Log.Warn(fmt.Sprintf("%s is dropped from state, because the cluster is unreachable and deleteUnreachable is set", e.address))
		return nil
	case err != nil:
		return err
	case e.gone && e.unproven:
		s.Log.Warn(fmt.Sprintf("%s is not in this cluster, and state does not say which cluster it was in", e.address))
		return nil
	case e.gone:
		return nil
	case recorded != "" && string(recorded) != uid(e.live):
		s.Log.Warn(fmt.Sprintf("%s is left alone: the recorded object is gone, and this is another of its name", e.address))
		return nil
	}

	target := uid(e.live)
	options := metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(target), PropagationPolicy: new(propagation(e.declared))}
	if err := m.cluster.Delete(op.writes, e.ref, options); err != nil {
		return refused(e.address, "delete", err)
	}
	if annotation(e.declared.Object, "skipAwait") == "true" && skipsDeleteWait[e.kind.Kind] {
		return nil
	}
	if err := m.waiter.Until(op.waits, e.ref, ready.Gone(target), s.Log.Status); err != nil {
		return fmt.Errorf("%s is not gone: %w", e.address, err)
	}
	return nil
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
