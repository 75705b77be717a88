package resource

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/plumbline-dev/plumbline/internal/apply"
	"github.com/plumbline-dev/plumbline/internal/cluster"
	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/ready"
	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// helmManager lets the helm command take over without a conflict, and the other way round.
const helmManager = "helm"

// Member is one of the objects of a resource that has many, such as a Helm release.
type Member struct {
	// Sent is empty for an object that is new to the resource.
	Sent, Declared state.Document
	// Receipt is nil if somebody else wrote last.
	Receipt *plan.Receipt
	// Policy overrides the provider's and the object's.
	Policy plan.Policy
	// Renew makes an object again even if it is gone because it had finished.
	Renew bool
}

// complete fills in the plan's input. As under Helm, a change to the chart takes a shared field.
func (member Member) complete(in *plan.Input) {
	in.Policy, in.Force = cmp.Or(member.Policy, in.Policy), true
	if in.Sent == nil {
		in.Sent = plan.WrittenBy(in.Shape, in.Declared, nil)
		in.Recorded = in.Sent
	}
	if in.Receipt = plan.ReceiptFromLive(in.Shape, in.Sent, in.Live, in.Managers); member.Receipt != nil {
		in.Receipt = *member.Receipt
	}
}

// Batch is one call's work on members. They go through the same plan, retries and waits as any object.
type Batch struct {
	m  *Manager
	op operation
	s  Subject
}

// Begin starts a batch, which the caller ends.
func (m *Manager) Begin(ctx context.Context, s Subject, action Action) *Batch {
	return &Batch{m, m.begin(ctx, s, action, nil), s}
}

// End frees the batch.
func (b *Batch) End() { b.op.end() }

// Context ends at the timeout, or on Cancel.
func (b *Batch) Context() context.Context { return b.op.waits }

// Interrupted reports whether the user has cancelled the run.
func (b *Batch) Interrupted() bool { return b.m.running.Err() != nil }

func (b *Batch) existing(member Member) *existing {
	e := &existing{Subject: b.s, declared: member.Declared, member: &member}
	e.address = addressOf(Subject{}, member.Declared.Object)
	e.Kind, e.Redactor = e.kind, b.s.Redactor.With(state.NewRedactor(member.Declared, member.Sent))
	e.record = state.Record{Sent: member.Sent, Object: member.Sent, Receipt: member.Receipt, FieldManager: helmManager}
	return e
}

// masked hides the member's own secrets, which the resource's inputs need not hold.
func (e *existing) masked(err error) error {
	if err == nil {
		return nil
	}
	return &serverError{e.Redactor.Redact(err.Error()), err}
}

// Check returns an error for a value that the schema refuses, and warns of unknown fields.
func (b *Batch) Check(object tree.Object, where func(tree.Path) string) error {
	a := addressOf(Subject{}, object)
	b.m.noteCRD(Subject{}, a, object, true)
	t := b.m.shapeOf(b.op.waits, a.kind)
	problems, unknown := t.Validate(object, object), t.Prune(tree.CloneObject(object))
	if b.m.StrictFields {
		problems, unknown = append(problems, unknown...), nil
	}
	for _, problem := range unknown {
		b.s.Log.Warn(fmt.Sprintf("%s: %s: %s; it is left out", where(problem.Path), a, problem))
	}
	var errs []error
	for _, problem := range problems {
		errs = append(errs, fmt.Errorf("%s: %s: %s", where(problem.Path), a, problem))
	}
	return errors.Join(errs...)
}

// Overlay merges a later version of an object over an earlier one, so that it has the fields of both.
func (b *Batch) Overlay(earlier, later tree.Object) tree.Object {
	t := b.m.shapeOf(b.op.waits, addressOf(Subject{}, later).kind).Type
	return plan.Write{Desired: plan.ForCreate(t, later)}.Result(t, plan.ForCreate(t, earlier))
}

// WhileArriving repeats attempt while its namespace may be about to exist.
func (b *Batch) WhileArriving(attempt func() error) error {
	return b.m.whileArriving(b.op.waits, &existing{Subject: b.s}, attempt)
}

// Get returns the live object that another names, or nil.
func (b *Batch) Get(object tree.Object) (tree.Object, error) {
	e := b.existing(Member{Declared: state.Document{Object: object}})
	if err := b.m.look(b.op.waits, e, b.m.cluster.Get); err != nil {
		return nil, refused(e.address, "read", err)
	}
	return e.live, nil
}

// Foresee logs what is to become of a member, and reports whether it changes.
func (b *Batch) Foresee(member Member) (changes bool, err error) {
	e := b.existing(member)
	if err := b.m.observe(b.op.waits, e); err != nil {
		return false, err
	}
	p := b.m.plan(b.op.waits, e, b.m.shapeOf(b.op.waits, e.kind))
	e.report(p)
	if text := e.worded(p).Edits(); text != "" {
		e.Log.Info(text)
	}
	return p.Changes(), nil
}

// Rehearse fails if Apply is bound to.
func (b *Batch) Rehearse(member Member) error {
	ctx, e := b.op.waits, b.existing(member)
	if err := b.m.observe(ctx, e); err != nil {
		return err
	}
	t := b.m.shapeOf(ctx, e.kind)
	if e.live == nil && (e.gone || member.Sent.Object == nil) {
		body := plan.ForCreate(t.Type, member.Declared.Object)
		b.m.willMake.Store(e.anyVersion(), true)
		return e.masked(weigh(e.Subject, e.address, t.Type, body, "create", b.m.dryRunCreate(ctx, e.address, body, false)))
	}
	p := b.m.plan(ctx, e, t)
	if err := e.obstacle(p); err != nil || e.live == nil || !p.Changes() {
		return err
	}
	return e.masked(b.m.rehearseUpdate(ctx, e, p, t, helmManager))
}

// Applied is the outcome of Apply. Object is nil if it had finished and stays gone.
type Applied struct {
	Object           tree.Object
	Receipt          *plan.Receipt
	Written, Created bool
}

// Apply makes the object what the member declares, and does not wait for it.
func (b *Batch) Apply(member Member) (applied Applied, err error) {
	e := b.existing(member)
	err = b.m.whileArriving(b.op.waits, e, func() error {
		return retry.OnError(replanning, isOvertaken, func() (err error) {
			applied, err = b.apply(e)
			return err
		})
	})
	return applied, e.masked(err)
}

func (b *Batch) apply(e *existing) (Applied, error) {
	ctx := b.op.waits
	if err := cmp.Or(context.Cause(ctx), b.m.look(ctx, e, b.m.cluster.Get)); err != nil {
		return Applied{}, refused(e.address, "read", err)
	}
	t := b.m.shapeOf(ctx, e.kind)
	p := b.m.plan(ctx, e, t)
	resource, err := b.m.cluster.Resolve(ctx, e.kind)
	switch vacant := e.gone || isTerminating(e.live); {
	case err != nil:
		return Applied{}, refused(e.address, "write", err)
	case vacant && !p.Restore && !e.member.Renew:
		return Applied{Receipt: e.member.Receipt}, nil
	case vacant:
		if !e.gone {
			if err := b.m.awaitVacancy(b.op, e); err != nil {
				return Applied{}, err
			}
		}
		options := cluster.WriteOptions{Manager: helmManager, Strict: t.strictWrites(e.kind)}
		created, err := b.m.cluster.Create(b.op.writes, e.in(resource), plan.ForCreate(t.Type, e.declared.Object), options)
		if err != nil {
			return Applied{}, refused(e.address, "create", err)
		}
		return Applied{created, new(plan.NewReceipt(t.Type, e.declared.Object, created)), true, true}, nil
	case !p.Changes() && e.member.Receipt != nil:
		return Applied{Object: e.live, Receipt: e.member.Receipt}, nil
	}
	if err := e.obstacle(p); err != nil {
		return Applied{}, err
	}
	updated, err := apply.ClientSide{Cluster: b.m.cluster}.Update(b.op.writes, e.change(p, t, helmManager))
	if err != nil {
		return Applied{}, refused(e.address, "update", err)
	}
	return Applied{Object: updated, Receipt: new(p.ReceiptFor(updated)), Written: p.Changes()}, nil
}

// Await waits for a live object. ctx is the batch's, or one below it.
func (b *Batch) Await(ctx context.Context, object tree.Object, rule ready.Rule) error {
	a := addressOf(Subject{}, object)
	resource, err := b.m.cluster.Resolve(ctx, a.kind)
	if rule.Judge == nil || rule.Goal() == "gone" && cluster.AsUnknownKind(err) != nil {
		return nil
	}
	if err != nil {
		return refused(a, "wait for", err)
	}
	if _, unmet := b.m.waiter.Until(ctx, a.in(resource), object, rule, memberProgress{b.s.Log, a}); unmet != nil {
		return errors.New(unmet.About(a.String() + " is not " + rule.Goal()))
	}
	return nil
}

// memberProgress names the member in the resource's one status line.
type memberProgress struct {
	Logger
	address
}

func (p memberProgress) Status(text string) {
	if text != "" {
		text = p.address.String() + ": " + text
	}
	p.Logger.Status(text)
}

// Remove asks for the deletion of a live object.
func (b *Batch) Remove(object tree.Object) error {
	a := addressOf(Subject{}, object)
	resource, err := b.m.cluster.Resolve(b.op.waits, a.kind)
	if err == nil {
		options := metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(uid(object)), PropagationPolicy: new(metav1.DeletePropagationBackground)}
		_, err = b.m.cluster.Delete(b.op.writes, a.in(resource), options)
	}
	if err != nil && cluster.AsUnknownKind(err) == nil {
		return refused(a, "delete", err)
	}
	return nil
}
