package release

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	helmrelease "helm.sh/helm/v4/pkg/release/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/plumbline-dev/plumbline/internal/chart"
	"github.com/plumbline-dev/plumbline/internal/cluster"
	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/resource"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Diff renders only when a revision is due, so a chart that makes up passwords is not a change.
func (m *Manager) Diff(ctx context.Context, req resource.ChangeRequest) (resource.Difference, error) {
	old, err := decode(req.Stored)
	if err != nil {
		return resource.Difference{}, err
	}
	next, err := parse(req.News)
	if err != nil {
		return resource.Difference{}, err
	}
	difference := resource.Difference{Edits: plan.EditsBetween(old.inputs.Object, next.inputs.Object), DeleteFirst: old.id() == next.id()}
	difference.Changes = len(difference.Edits) > 0 || old.Unfinished != "" || exposes(req.Stored, next)
	moved := false
	for i, edit := range difference.Edits {
		if key := edit.Path[0].Name; (key == "name" || key == "namespace") && !tree.IsUnknown(edit.Now) && old.id() != next.id() {
			difference.Edits[i].Effect, moved = plan.Replaces, true
		}
	}
	if _, refreshing := m.justRead.Load(req.URN); refreshing || moved {
		return difference, nil
	}
	if tree.HasUnknown(next.inputs.Object) {
		req.Log.Warn(fmt.Sprintf("%s has inputs that are not known yet, so the changes to its objects cannot be shown", old.spec))
		return difference, nil
	}
	c := m.begin(ctx, req.Subject, next, resource.Action{Preview: true})
	defer c.end()
	changes, err := c.foresee(old, next)
	difference.Changes = difference.Changes || changes
	return difference, err
}

// exposes reports whether state holds in the open a value that is now secret.
func exposes(stored resource.Stored, next spec) bool {
	return slices.ContainsFunc(next.inputs.Secrets, func(path tree.Path) bool {
		return path.In(stored.Outputs.Object) != nil && !stored.Outputs.Secrets.Cover(path)
	})
}

func (c *call) foresee(old record, next spec) (changes bool, err error) {
	readErr := c.open(old.spec)
	if cluster.IsUnreachable(readErr) && c.Objects.SkipUpdateUnreachable {
		return false, nil
	}
	found, err := c.Charts.Get(next.source())
	if err != nil {
		return false, err
	}
	proven, err := c.guard(old)
	if err != nil {
		return false, err
	}
	if old.Unfinished != "" {
		c.Log.Warn(fmt.Sprintf("%s is updated because its last operation did not finish: %s", next, old.Unfinished))
	}
	edited := old.Digest != "" && old.Digest != found.Digest
	switch busy := c.busy(next); {
	case cluster.IsUnreachable(readErr):
		c.Log.WarnRun(fmt.Sprintf("drift was not checked: %v", errors.Unwrap(readErr)))
		return edited, nil
	case apierrors.IsForbidden(readErr):
		c.Log.WarnRun("drift was not checked for Helm releases, nor are the changes to their objects shown: these credentials may not list Helm's records")
		return edited, nil
	case readErr != nil:
		c.Log.Warn(fmt.Sprintf("drift was not checked: %v", readErr))
		return edited, nil
	case busy != nil:
		c.Log.Warn(busy.Error())
		return edited, nil
	case !c.history.installed() && !proven:
		c.Log.Warn(fmt.Sprintf("drift in %s\n  not found, and state does not say which cluster it was in; if this is the right one, run `pulumi up --refresh`", next))
		return edited, nil
	}

	why := c.whyRevise(old, next, found)
	if why.text != "" {
		c.Log.Warn(why.text)
	}
	var ch change
	if why.due {
		_, ch, err = c.render(old, next, found)
	} else {
		ch, err = c.repair(old)
	}
	if c.mayRenderLater(err) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	changes, err = c.show(ch)
	return changes || why.due, err
}

// show logs what a change does to each object.
func (c *call) show(ch change) (changes bool, err error) {
	var lines []string
	for i, member := range ch.members {
		if member.Sent.Object == nil {
			lines = append(lines, "+ "+ch.declared[i].Key().String())
			continue
		}
		differs, err := c.batch.Foresee(member)
		if changes = changes || differs; err != nil {
			return false, err
		}
	}
	for _, o := range ch.dropped {
		if !isKept(o.Object) {
			lines = append(lines, "- "+o.Key().String())
		}
	}
	if len(lines) > 0 {
		c.Log.Info(strings.Join(lines, "\n"))
	}
	return changes, nil
}

// reason says whether a new revision is due, and why if the inputs do not show it.
type reason struct {
	due  bool
	text string
}

func (c *call) whyRevise(old record, next spec, found chart.Chart) reason {
	last := c.history.last()
	edited := slices.ContainsFunc([]string{"values", "version", "description", "postrender"}, func(key string) bool {
		return !tree.Equal(old.inputs.Object[key], next.inputs.Object[key])
	}) || old.reusesValues() && !next.reusesValues() || old.Digest != "" && old.Digest != found.Digest
	drift := func(what, remedy string) reason {
		if c.Objects.DriftPolicy == plan.Warn && !edited {
			return reason{false, fmt.Sprintf("drift in %s\n  %s; not repaired under driftPolicy: warn", next, what)}
		}
		return reason{true, fmt.Sprintf("drift in %s\n  %s; %s", next, what, remedy)}
	}
	switch {
	case !c.history.installed():
		return drift("uninstalled", "it will be installed again")
	case old.Unfinished != "" && !old.Mending:
		return reason{due: true}
	case c.history.deployed() != last:
		return reason{true, fmt.Sprintf("%s is upgraded because its revision %d is %s", next, last.Version, last.Info.Status)}
	case !old.is(last) && !matches(last, next, found):
		return drift(fmt.Sprintf("revision %d was made outside this stack, with another chart or other values", last.Version), "it will be upgraded again")
	}
	return reason{due: edited || old.Digest == "" && !matches(last, next, found)}
}

// matches reports whether a revision has the chart and values that the program declares.
func matches(revision *helmrelease.Release, s spec, found chart.Chart) bool {
	return found.Resembles(revision.Chart) && hasValues(revision, s)
}

func hasValues(revision *helmrelease.Release, s spec) bool {
	values := s.values().Object
	return tree.IsUnknown(s.inputs.Object["values"]) || chart.Holds(revision.Config, values) && (s.reusesValues() || chart.Holds(values, revision.Config))
}
