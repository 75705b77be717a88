// Package ready waits for objects to reach a state.
package ready

import (
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/plumbline-dev/plumbline/internal/cluster"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Rule judges one reading of an object, which is nil if there is none.
// It returns what is still missing, or "" if nothing is.
type Rule func(object tree.Object) (missing string)

// Gone holds once the object with the given UID no longer exists.
func Gone(uid string) Rule {
	return func(object tree.Object) string {
		if object == nil || tree.String(object, "metadata", "uid") != uid {
			return ""
		}
		var names []string
		for _, finalizer := range append(tree.List(object, "metadata", "finalizers"), tree.List(object, "spec", "finalizers")...) {
			names = append(names, fmt.Sprint(finalizer))
		}
		if len(names) == 0 {
			return "it is still being deleted"
		}
		return "its deletion waits for the finalizers " + strings.Join(names, ", ")
	}
}

// worthTelling is how long a wait goes on before it shows.
const worthTelling = time.Second

// Waiter polls.
type Waiter struct{ Cluster *cluster.Cluster }

// Until returns once rule holds, or with an error that says what was missing when ctx ended.
// It tells progress each time that changes.
func (w Waiter) Until(ctx context.Context, ref cluster.Ref, rule Rule, progress func(missing string)) error {
	delay := wait.Backoff{Duration: 20 * time.Millisecond, Factor: 1.5, Steps: math.MaxInt, Cap: 2 * time.Second}.DelayFunc()
	start, missing, shown := time.Now(), "it has not been read yet", ""
	defer func() {
		if shown != "" {
			progress("")
		}
	}()
	for {
		object, err := w.Cluster.Get(ctx, ref)
		if err != nil && ctx.Err() == nil {
			return err
		}
		if err == nil {
			if missing = rule(object); missing == "" {
				return nil
			}
		}
		if missing != shown && time.Since(start) > worthTelling {
			shown = missing
			progress(missing)
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%s: %w", missing, context.Cause(ctx))
		case <-time.After(delay()):
		}
	}
}
