package component

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/plumbline-dev/plumbline/internal/chart"
	"github.com/plumbline-dev/plumbline/internal/cluster"
	"github.com/plumbline-dev/plumbline/internal/manifest"
	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/release"
	"github.com/plumbline-dev/plumbline/internal/resource"
	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// HooksType is the resource that runs the hooks on one side of a Chart's objects. Its inputs are:
//
//	when              pre or post
//	install, upgrade  the hooks for each event, in order
//	revision          changes when Helm would upgrade
//	witnesses         (pre) some of the chart's objects, which exist if the chart was installed before
//	event             (post) the event that the other side first ran for
const HooksType = "kubernetes:helm.sh/v4:Hooks"

// Hooks is the Lifecycle of HooksType. The hooks' objects come and go, so they have no drift.
type Hooks struct{ Objects *resource.Manager }

// Check takes the inputs as the Chart has made them.
func (Hooks) Check(_ context.Context, req resource.CheckRequest) (state.Document, []string, error) {
	return req.News, nil, nil
}

// Diff goes by the revision alone, since a hook may render differently each time.
func (Hooks) Diff(_ context.Context, req resource.ChangeRequest) (resource.Difference, error) {
	if tree.Equal(req.Outputs.Object["revision"], req.News.Object["revision"]) {
		return resource.Difference{DeleteFirst: true}, nil
	}
	return resource.Difference{Changes: true, DeleteFirst: true, Edits: []plan.Edit{{Path: tree.Fields("revision"), Op: plan.Update}}}, nil
}

// Create runs the install hooks, unless the chart was there before its hooks were enabled.
func (h Hooks) Create(ctx context.Context, s resource.Subject, inputs state.Document, action resource.Action) (resource.Result, error) {
	return h.run(ctx, s, inputs, action, func(batch *resource.Batch) (string, error) {
		if event := tree.String(inputs.Object, "event"); event != "" {
			return event, nil
		}
		for _, witness := range tree.List(inputs.Object, "witnesses") {
			if live, err := batch.Get(tree.Map(witness)); live != nil || err != nil && !action.Preview {
				return "upgrade", err
			}
		}
		return "install", nil
	})
}

// Update runs the upgrade hooks.
func (h Hooks) Update(ctx context.Context, req resource.ChangeRequest, action resource.Action) (resource.Result, error) {
	result, err := h.run(ctx, req.Subject, req.News, action, func(batch *resource.Batch) (string, error) {
		return "upgrade", h.guard(batch, req.Subject, req.Stored)
	})
	if err == nil {
		result.Outputs.Object["event"] = req.Outputs.Object["event"] // the other side may not have run yet
	}
	return result, err
}

func (h Hooks) guard(batch *resource.Batch, s resource.Subject, stored resource.Stored) error {
	var recorded state.Cluster
	if err := tree.Decode(tree.Map(stored.Outputs.Object, "cluster"), &recorded); err != nil {
		return err
	}
	_, err := h.Objects.Guard(batch.Context(), s.Name, recorded, s.Log)
	return err
}

func (h Hooks) run(
	ctx context.Context, s resource.Subject, inputs state.Document, action resource.Action, choose func(*resource.Batch) (string, error),
) (resource.Result, error) {
	batch := h.Objects.Begin(ctx, s, action)
	defer batch.End()
	event, err := choose(batch)
	if err != nil {
		return resource.Result{}, err
	}
	hooks, err := hooksIn(inputs, event)
	if err != nil {
		return resource.Result{}, err
	}
	phase := tree.String(inputs.Object, "when") + "-" + event
	if action.Preview && len(hooks) > 0 {
		var names []string
		for _, hook := range hooks {
			names = append(names, hook.Key().String())
		}
		s.Log.Info(fmt.Sprintf("the %s hooks will run: %s", phase, strings.Join(names, ", ")))
	} else if !action.Preview {
		if err := release.RunHooks(batch, s.Log, hooks, phase); err != nil {
			return resource.Result{}, err
		}
	}
	identity := h.Objects.Cluster().Identity(batch.Context())
	outputs := tree.Object{
		"event": event, "revision": inputs.Object["revision"],
		"cluster": tree.Object{"identifier": identity.Identifier, "uid": identity.UID, "ca": identity.CA, "server": identity.Server},
	}
	secrets := slices.DeleteFunc(slices.Clone(inputs.Secrets), func(path tree.Path) bool { return path[0].Name != "revision" })
	result := resource.Result{Outputs: state.Document{Object: outputs, Secrets: secrets}}
	if !action.Preview {
		result.ID = s.Name
	}
	return result, nil
}

func hooksIn(inputs state.Document, event string) ([]chart.Hook, error) {
	objects, err := manifest.Objects(manifest.Given(event, inputs.Object[event]), inputs.Secrets.Below(tree.Fields(event)))
	hooks := make([]chart.Hook, len(objects))
	for i, o := range objects {
		state.Normalise(o.Object)
		hooks[i] = chart.Hook{Object: o}
	}
	return hooks, err
}

// Read returns state as it is.
func (Hooks) Read(_ context.Context, _ resource.Subject, stored resource.Stored) (resource.Result, error) {
	if stored.Outputs.Object["revision"] == nil {
		return resource.Result{}, errors.New("a Chart's hooks cannot be imported")
	}
	return resource.Result{ID: stored.ID, Outputs: stored.Outputs}, nil
}

// Delete removes the Jobs and Pods that the hooks have left. Anything else stays, as under Helm: the chart
// may still be there, and use it.
func (h Hooks) Delete(ctx context.Context, s resource.Subject, stored resource.Stored, timeout time.Duration) error {
	batch := h.Objects.Begin(ctx, s, resource.Action{Timeout: timeout})
	defer batch.End()
	installing, err := hooksIn(stored.Inputs, "install")
	upgrading, other := hooksIn(stored.Inputs, "upgrade")
	if err := errors.Join(err, other, h.guard(batch, s, stored)); err != nil {
		return err
	}
	for _, hook := range slices.Concat(installing, upgrading) {
		if kind := hook.Key().Kind.String(); hook.Key().Name == "" || kind != "Job.batch" && kind != "Pod" {
			continue
		}
		live, err := batch.Get(hook.Object.Object)
		if err == nil && chart.IsHook(live) {
			err = batch.Remove(live)
		}
		if err != nil && (!cluster.IsUnreachable(err) || !h.Objects.DeleteUnreachable) {
			return err
		}
	}
	return nil
}
