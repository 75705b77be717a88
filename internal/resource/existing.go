package resource

import (
	"cmp"
	"context"
	"fmt"

	"github.com/plumbline-dev/plumbline/internal/cluster"
	"github.com/plumbline-dev/plumbline/internal/ownership"
	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Stored is a resource as state has it.
type Stored struct {
	ID              string
	Outputs, Inputs state.Document
}

// existing is a resource on its way to a plan.
type existing struct {
	Subject
	address
	record   state.Record
	declared state.Document
	ignore   tree.Patterns

	ref  cluster.Ref // zero until the kind is resolved
	live tree.Object
	gone bool
	// unproven says that the object is not the recorded one, and the cluster may not be either.
	unproven bool

	// newManager is unique to one Create.
	newManager          string
	adopting, releasing bool
	member              *Member
}

// isNew reports whether state has no object for the resource.
func (e *existing) isNew() bool { return uid(e.record.Object.Object) == "" }

func (e *existing) role() plan.Role {
	switch {
	case e.Patch || e.releasing:
		return plan.Patch
	case e.member != nil:
		return plan.Member
	case e.adopting:
		return plan.Adopter
	}
	return plan.Owner
}

func load(s Subject, stored Stored, declared state.Document, ignore tree.Patterns) (*existing, error) {
	record, err := state.Decode(stored.Outputs, stored.Inputs)
	e := &existing{Subject: s, record: record, declared: declared.Dashed(), ignore: storedPatterns(s, ignore)}
	if len(declared.Object) == 0 {
		e.declared = record.Sent
	}
	e.address = addressOf(s, e.declared.Object).withID(stored.ID)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", e.address, err)
	}
	return e, nil
}

// storedPatterns points ignoreChanges at the fields as Check has rewritten them.
func storedPatterns(s Subject, patterns tree.Patterns) tree.Patterns {
	var out tree.Patterns
	for _, pattern := range patterns {
		pattern = append(tree.Pattern{}, pattern...)
		for i := range pattern {
			pattern[i].Name = state.DashedKey(pattern[i].Name)
		}
		if s.Kind.GroupKind().String() == "Secret" && len(pattern) > 0 && pattern[0].Name == "stringData" {
			pattern[0].Name = "data"
		}
		out = append(out, pattern)
	}
	return out
}

type getter func(context.Context, cluster.Ref) (tree.Object, error)

// look reads the live object. An object whose CRD is gone is gone with it.
func (m *Manager) look(ctx context.Context, e *existing, get getter) error {
	e.live, e.gone = nil, false
	resource, err := m.cluster.ResolveAnyVersion(ctx, e.kind)
	if err == nil {
		e.ref = e.in(resource)
		e.live, err = get(ctx, e.ref)
	}
	if err != nil && cluster.AsUnknownKind(err) == nil {
		return err
	}
	e.gone = e.live == nil
	return nil
}

func uid(object tree.Object) string { return tree.String(object, "metadata", "uid") }

// guard refuses to go on in another cluster, where everything would look deleted.
func (m *Manager) guard(ctx context.Context, e *existing) error {
	if e.isNew() || e.live != nil && uid(e.live) == uid(e.record.Object.Object) {
		return nil
	}
	proven, err := m.Guard(ctx, e.address.String(), e.record.Cluster, e.Log)
	e.unproven = !proven
	return err
}

// Guard fails if the cluster is known to be another than the recorded one, and says if it is known to be the same.
func (m *Manager) Guard(ctx context.Context, what string, recorded state.Cluster, log Logger) (proven bool, err error) {
	current := m.cluster.Identity(ctx)
	switch current.Compare(recorded) {
	case state.Different:
		return false, fmt.Errorf("%s is recorded in the cluster at %s, but the kubeconfig leads to the cluster at %s. "+
			"Select the right kubeconfig or context. If the cluster was rebuilt and the stack belongs in the new one, "+
			"set the provider's clusterIdentifier (or PULUMI_K8S_CLUSTER_IDENTIFIER) to %s",
			what, recorded, current, cmp.Or(recorded.Identifier, "a name for it"))
	case state.Same:
		if current.Identifier = ""; current.Compare(recorded) == state.Different {
			log.WarnRun(fmt.Sprintf("the stack was deployed to the cluster at %s; on the word of clusterIdentifier, "+
				"the cluster at %s is taken for it", recorded, current))
		}
		return true, nil
	default:
		return false, nil
	}
}

// lookAndGuard is look for calls that cannot go on without the object.
func (m *Manager) lookAndGuard(ctx context.Context, e *existing) error {
	if err := m.look(ctx, e, m.cluster.Get); err != nil {
		return refused(e.address, "read", err)
	}
	return m.guard(ctx, e)
}

// managers are the field managers that count as this resource's own.
func (m *Manager) managers(e *existing) []string {
	var names []string
	for _, name := range []string{e.record.FieldManager, annotation(e.declared.Object, "patchFieldManager")} {
		if name != "" {
			names = append(names, name)
		}
	}
	// State loses the name of the manager that created the object when the official provider writes client-side.
	origin := m.origin(e.Subject)
	for _, manager := range ownership.Read(e.live) {
		if origin.Names(manager.Name) && !manager.IsMark() && !e.releasing {
			names = append(names, manager.Name)
		}
	}
	if e.releasing && !e.Patch {
		names = append(names, ownership.ClientSideManager)
	}
	return names
}

func (m *Manager) plan(ctx context.Context, e *existing, t kindShape) *plan.Plan {
	declared, recorded := e.declared.Object, e.record.Object.Object
	policy, _ := ParseDriftPolicy(annotation(declared, "driftPolicy"))
	in := plan.Input{
		Kind: e.kind.GroupKind(), Shape: t.Type,
		Sent: e.record.Sent.Object, Declared: declared, Recorded: recorded, Live: e.live, Gone: e.gone,
		Options: plan.Options{
			Policy: cmp.Or(policy, m.DriftPolicy), Ignore: e.ignore, Managers: m.managers(e),
			Force:           m.Force || annotation(declared, "patchForce") == "true",
			MutableData:     e.kind.Kind == "ConfigMap" && m.ConfigMapMutable || e.kind.Kind == "Secret" && m.SecretMutable,
			Autoscaled:      plan.ScaledToZero(declared, e.live) && m.cluster.Autoscaled(ctx, e.ref),
			ClusterUnproven: e.unproven, Unfinished: e.record.Unfinished != "", Role: e.role(),
		},
	}
	switch {
	case e.member != nil:
		e.member.complete(&in)
	case e.isNew() && e.live != nil:
		e.asIfRecorded(&in)
	case e.record.Receipt != nil:
		in.Receipt = *e.record.Receipt
	default:
		in.Receipt = plan.DeriveReceipt(t.Type, in.Sent, recorded, in.Managers)
	}
	return plan.Make(in)
}
