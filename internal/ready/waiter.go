package ready

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/plumbline-dev/plumbline/internal/cluster"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Progress hears how a wait is going.
type Progress interface {
	// Status says what is missing, or "" once nothing is.
	Status(text string)
	Warn(text string)
}

// Waiter follows objects by shared watches, and polls where it cannot watch.
type Waiter struct{ Cluster *cluster.Cluster }

// Unmet is the error of a wait that ended without success.
type Unmet struct {
	Cause   Cause
	Missing string
	// Ended is why the wait was given up. It is nil if the object itself has failed.
	Ended error
}

func (u *Unmet) Error() string { return u.About("it is not ready") }

// About words the error around a statement such as "Deployment web is not ready". The cause leads.
func (u *Unmet) About(statement string) string {
	text := statement + ": " + u.Missing
	if u.Ended != nil {
		text += fmt.Sprintf(" (%v)", u.Ended)
	}
	return joined("\n", u.Cause.String(), text)
}

const (
	// worthTelling is how long a wait goes on before it shows.
	worthTelling = time.Second
	// backstop is the pace of reads beside a watch, which may have died in silence.
	backstop = 30 * time.Second
	// lastLook bounds the search for a cause after the timeout.
	lastLook = 5 * time.Second
)

// wait is one object being waited on.
type wait struct {
	Waiter
	ref  cluster.Ref
	rule Rule

	object  tree.Object // the latest reading
	verdict Verdict
	readAt  time.Time
	// sawItsEnd says that object is how it was when it went.
	gone, sawItsEnd bool
	// graceFrom is when the verdict first had a Grace.
	graceFrom time.Time
}

// Until waits for the object of which first is a reading, such as the answer to a write. No older
// reading counts. It returns the last one, and an *Unmet unless rule holds.
func (w Waiter) Until(ctx context.Context, ref cluster.Ref, first tree.Object, rule Rule, progress Progress) (tree.Object, *Unmet) {
	if rule.Judge == nil {
		return first, nil
	}
	current := &wait{Waiter: w, ref: ref, rule: rule, object: first, readAt: time.Now()}
	var ended error
	if current.judge(ctx); !current.isOver() {
		ended = current.follow(ctx, progress)
	}
	if ended == nil && !current.verdict.Failed {
		if current.verdict.Warning != "" {
			progress.Warn(fmt.Sprintf("%s %s: %s", ref.Kind.Kind, ref.Name, current.verdict.Warning))
		}
		return current.object, nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastLook)
	defer cancel()
	return current.object, &Unmet{current.cause(ctx), current.verdict.Missing, ended}
}

// Check judges one reading, without waiting. It returns nil if nothing is missing for certain.
func (w Waiter) Check(ctx context.Context, ref cluster.Ref, object tree.Object, rule Rule) *Unmet {
	if rule.Judge == nil {
		return nil
	}
	current := &wait{Waiter: w, ref: ref, rule: rule, object: object}
	if current.judge(ctx); current.verdict.Missing == "" || current.verdict.Grace > 0 {
		return nil
	}
	return &Unmet{Cause: current.cause(ctx), Missing: current.verdict.Missing}
}

func (w *wait) isOver() bool {
	return w.verdict.Missing == "" || w.verdict.Failed || w.verdict.Grace > 0 && time.Since(w.graceFrom) >= w.verdict.Grace
}

// follow returns nil once the verdict is final, or else why it could not go on.
func (w *wait) follow(ctx context.Context, progress Progress) error {
	subscription := w.Cluster.Subscribe(w.ref, w.object)
	defer subscription.Close()
	pollDelay, explainDelay := cluster.Backoff(50*time.Millisecond, 2*time.Second), cluster.Backoff(worthTelling, 10*time.Second)
	nextPoll := func() time.Duration {
		switch {
		case w.verdict.Grace > 0:
			return min(pollDelay(), w.verdict.Grace-time.Since(w.graceFrom))
		case subscription.Connected() && w.relatedQuery() == nil:
			return backstop
		}
		return pollDelay()
	}
	// One early read keeps a watch that brings nothing from holding up what was over at once.
	poll, explain := time.NewTimer(min(nextPoll(), worthTelling/2)), time.NewTimer(explainDelay())
	status := statusLine{progress: progress}
	defer status.show("")

	for !w.isOver() {
		var event cluster.Event
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-explain.C:
			status.cause, status.on = w.cause(ctx).Brief(), true
			status.show(w.verdict.Missing)
			explain.Reset(explainDelay())
			continue
		case event = <-subscription.Events:
		case <-poll.C:
		}
		if err := w.take(ctx, event); err != nil {
			return err
		}
		status.show(w.verdict.Missing)
		poll.Reset(nextPoll())
	}
	return nil
}

// take brings the verdict up to date with an event or, if that has no object, with a read.
func (w *wait) take(ctx context.Context, event cluster.Event) error {
	if event.Object == nil {
		object, err := w.Cluster.Get(ctx, w.ref)
		if err != nil {
			return err
		}
		event = cluster.Event{Object: object, Deleted: object == nil}
	}
	metadata := func(object tree.Object, name string) string { return tree.String(object, "metadata", name) }
	switch order, err := resourceversion.CompareResourceVersion(metadata(event.Object, "resourceVersion"), metadata(w.object, "resourceVersion")); {
	case err == nil && order < 0:
		return nil
	case metadata(event.Object, "uid") == metadata(w.object, "uid"):
		w.object, w.readAt, w.gone, w.sawItsEnd = event.Object, time.Now(), event.Deleted, event.Deleted
	default:
		w.gone = true
	}
	w.judge(ctx)
	return nil
}

func (w *wait) relatedQuery() *cluster.Query {
	if w.rule.Related == nil {
		return nil
	}
	return w.rule.Related(w.object)
}

func (w *wait) judge(ctx context.Context) {
	reading := Reading{Object: w.object}
	if q := w.relatedQuery(); q != nil {
		var err error
		if reading.Related, err = w.Cluster.Find(ctx, *q); err != nil && ctx.Err() != nil {
			w.verdict = Verdict{Missing: cmp.Or(w.verdict.Missing, "it could not be checked")}
			return // being cut off is not being blind
		}
		reading.Blind = err != nil
	}
	before := w.verdict
	w.verdict = w.rule.Judge(reading)
	if w.gone && w.verdict.Missing != "" && !w.verdict.Failed {
		w.verdict = w.vanished()
	}
	if before.Grace == 0 {
		w.graceFrom = time.Now()
	}
}

func (w *wait) vanished() Verdict {
	ttl, expires := tree.Number(tree.Get(w.object, "spec", "ttlSecondsAfterFinished"))
	switch {
	case w.rule.untilGone:
		return Verdict{}
	case expires && !w.sawItsEnd && ttl <= time.Since(w.readAt).Seconds():
		return Verdict{Warning: "it was cleaned away before its outcome could be read"}
	}
	return failed("it was deleted during the wait")
}

func (w *wait) cause(ctx context.Context) Cause {
	if w.gone || w.rule.untilGone {
		return Cause{}
	}
	ctx = cluster.WithPatience(ctx, cluster.Patience{Limit: time.Second})
	return causeOf(w.object, func(q *cluster.Query) []any {
		if q == nil {
			return nil
		}
		found, _ := w.Cluster.Find(ctx, *q) // a cause that cannot be read is left out
		return found
	})
}

// statusLine sends only changes, and none before it is on.
type statusLine struct {
	progress     Progress
	on           bool
	cause, shown string
}

func (s *statusLine) show(missing string) {
	if missing != "" {
		missing = joined(": ", missing, s.cause)
	}
	if s.on && missing != s.shown {
		s.shown = missing
		s.progress.Status(missing)
	}
}
