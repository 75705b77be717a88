package resource

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/plumbline-dev/plumbline/internal/cluster"
)

// The engine orders resources by their declared dependencies only, a CRD takes a moment to be served,
// and an operator may install its own. These bound the wait for such things.
const (
	arrivalGrace    = 30 * time.Second
	arrivalOfOwnCRD = 2 * time.Minute
	arrivalOfFields = 5 * time.Second
)

// errNoTarget is the fate of a Patch whose object does not exist.
var errNoTarget = errors.New("it does not exist, and a Patch does not create its target")

// whileArriving repeats attempt while what it needs may be about to exist.
func (m *Manager) whileArriving(ctx context.Context, e *existing, attempt func() error) error {
	start, delay, told := time.Now(), cluster.Backoff(50*time.Millisecond, time.Second), false
	for {
		err := attempt()
		if err == nil || time.Since(start) >= m.patienceFor(e, err) {
			return err
		}
		if !told && time.Since(start) > time.Second {
			told = true
			e.Log.Status(fmt.Sprintf("waiting: %v", err))
			defer e.Log.Status("")
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w (%w)", err, context.Cause(ctx))
		case <-time.After(delay()):
		}
	}
}

func (m *Manager) patienceFor(e *existing, err error) time.Duration {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	lacksNamespace := answered && status.ErrStatus.Details != nil && status.ErrStatus.Details.Kind == "namespaces"
	lacksKind := cluster.AsUnknownKind(err) != nil || apierrors.IsNotFound(err) && !lacksNamespace
	ownCRD := m.crdOf(e.kind).changing
	switch {
	case lacksKind && ownCRD:
		return arrivalOfOwnCRD
	case lacksKind, apierrors.IsNotFound(err), errors.Is(err, errNoTarget), awaitsController(err):
		return arrivalGrace
	case exceedsQuota(err) && m.cluster.HasDeleted():
		return arrivalGrace // the quota may still count what was deleted
	case ownCRD && (apierrors.IsBadRequest(err) || apierrors.IsInvalid(err)):
		return arrivalOfFields // the server may not go by the CRD's update yet
	}
	return 0
}

// awaitsController finds the refusals that a new namespace gives until its controllers have run.
// They have no reason of their own.
func awaitsController(err error) bool {
	return apierrors.IsForbidden(err) && (strings.Contains(err.Error(), "error looking up service account") ||
		strings.Contains(err.Error(), "status unknown for quota")) ||
		apierrors.IsConflict(err) && strings.Contains(err.Error(), "fulfilled on resourcequotas")
}
