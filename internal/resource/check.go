package resource

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/plumbline-dev/plumbline/internal/cluster"
	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/ready"
	"github.com/plumbline-dev/plumbline/internal/shape"
	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// CheckRequest holds a resource's inputs, old and new.
type CheckRequest struct {
	Subject
	Olds, News state.Document
	Naming     Naming
}

// Naming is how the engine wants an unnamed object named.
type Naming struct {
	Seed     []byte
	Proposed string
	Disabled bool
}

// Check returns the inputs in the form that is stored and sent, or what is wrong with them.
func (m *Manager) Check(ctx context.Context, req CheckRequest) (checked state.Document, failures []string, err error) {
	ctx, end := m.reading(ctx, req.Subject)
	defer end()
	past := m.remember(req.URN, func(h *history) { h.justRead = false })
	inputs, olds := req.News.Dashed(), req.Olds.Dashed().Object
	object := inputs.Object
	fillType(req.Subject, object)
	a := addressOf(req.Subject, object)
	if len(olds) > 0 {
		// A Diff follows, and what it reads can come while discovery and the schema do.
		defer m.cluster.Anticipate(ctx, a.kind, cmp.Or(addressOf(req.Subject, olds).namespace, "default"))()
	}

	resource, err := m.cluster.Resolve(ctx, a.kind)
	if cluster.IsUnreachable(err) && m.SkipUpdateUnreachable && len(olds) > 0 {
		return req.Olds, nil, nil
	}
	if cluster.AsUnknownKind(err) != nil && shape.IsBuiltinGroup(a.kind.Group) && !m.declaresKind(a.kind) {
		return inputs, []string{fmt.Sprintf("%s: %v", a, err)}, nil
	}
	namespaced, scopeKnown := m.scopeOf(a.kind, resource, err == nil)

	state.Normalise(object)
	t := m.shapeOf(ctx, a.kind)
	previous := olds
	if req.Patch {
		previous = object // a CRD's limits are on the whole, of which this is a part
	}
	problems := append(t.Validate(object, previous), annotationProblems(a, object)...)
	if req.Patch {
		problems = append(problems, patchProblems(t, object)...)
	}
	var unknownFields []shape.Problem
	if len(problems) == 0 {
		m.fillNamespace(ctx, object, olds, namespaced, scopeKnown)
		unknownFields = m.pruneFields(ctx, a, &t, object, olds)
		if !req.Patch {
			m.fillLabel(object, olds)
			problems = m.fillName(ctx, req, object, olds)
		}
	}
	if a = addressOf(req.Subject, object); m.StrictFields {
		problems, unknownFields = append(problems, unknownFields...), nil
	}
	if phases := tree.String(object, "metadata", "annotations", "helm.sh/hook"); phases != "" && !m.MuteHooks && !m.cluster.Offline() {
		req.Log.Warn(fmt.Sprintf("%s is a Helm hook (%s), but is managed like any other object. To run it as a hook, use a Release, "+
			"or a helm.sh/v4 Chart with enableHelmHooks", a, phases))
	}
	for _, problem := range unknownFields {
		req.Log.Warn(fmt.Sprintf("%s: %s; it is left out", a, problem))
	}
	for _, problem := range problems {
		failures = append(failures, fmt.Sprintf("%s: %s", a, problem))
	}
	if len(failures) > 0 {
		return inputs, failures, nil
	}

	inputs.Object = tree.Map(t.Respell(object))
	m.noteCRD(req.Subject, a, inputs.Object, len(olds) == 0)
	// The engine checks again without old inputs just before it replaces, for whatever reason.
	if len(olds) == 0 && past.predecessor != nil {
		err := m.validateSuccessor(ctx, req.Subject, past.predecessor, inputs.Object)
		return inputs.WithSecretData(), nil, err
	}
	return inputs.WithSecretData(), nil, nil
}

func fillType(s Subject, object tree.Object) {
	if object["apiVersion"] == nil || object["apiVersion"] == "core/v1" {
		object["apiVersion"] = s.Kind.GroupVersion().String()
	}
	if object["kind"] == nil {
		object["kind"] = s.Kind.Kind
	}
}

// pruneFields drops the fields that the kind does not have, and returns them.
func (m *Manager) pruneFields(ctx context.Context, a address, t *kindShape, object, olds tree.Object) []shape.Problem {
	if !t.exact {
		// Leave out what an earlier run, which had the cluster's schema, left out.
		if builtin, found := shape.Builtin(a.kind); found && len(olds) > 0 {
			for _, problem := range builtin.Prune(tree.CloneObject(object)) {
				if problem.Path.In(olds) == nil {
					problem.Path.Delete(object)
				}
			}
		}
		return nil
	}
	if !shape.IsBuiltinGroup(a.kind.Group) && len(t.Prune(tree.CloneObject(object))) > 0 {
		m.cluster.ForgetShape(a.kind) // something else in this run may have extended the CRD
		*t = m.shapeOf(ctx, a.kind)
	}
	return t.Prune(object)
}

func annotationPath(name string) tree.Path {
	return tree.Fields("metadata", "annotations", annotationPrefix+name)
}

func annotationProblems(a address, object tree.Object) []shape.Problem {
	var problems []shape.Problem
	if _, err := ParseDriftPolicy(annotation(object, "driftPolicy")); err != nil {
		problems = append(problems, shape.Problem{Path: annotationPath("driftPolicy"), Text: err.Error()})
	}
	if text := annotation(object, "waitFor"); text != "" {
		if _, err := ready.WaitFor(a.kind.GroupKind(), text); err != nil {
			problems = append(problems, shape.Problem{Path: annotationPath("waitFor"), Text: err.Error()})
		}
	}
	return problems
}

func patchProblems(t kindShape, object tree.Object) []shape.Problem {
	var problems []shape.Problem
	if !tree.IsUnknown(object["metadata"]) && tree.IsZero(namePath.In(object)) {
		problems = append(problems, shape.Problem{Path: namePath, Text: "is required, to say which object to patch"})
	}
	if !tree.HasUnknown(object) {
		problems = append(problems, t.UnsoundKeys(plan.ForCreate(t.Type, object))...)
	}
	return problems
}

// ParseDriftPolicy reads the setting or the annotation. It returns "" for "".
func ParseDriftPolicy(text string) (plan.Policy, error) {
	switch policy := plan.Policy(strings.ToLower(text)); policy {
	case "", plan.Repair, plan.Strict, plan.Warn:
		return policy, nil
	}
	return "", fmt.Errorf("must be %s, %s or %s, not %q", plan.Repair, plan.Strict, plan.Warn, text)
}
