package release

import (
	"errors"
	"fmt"
	"strings"

	helmstatus "helm.sh/helm/v4/pkg/release/common"

	"github.com/plumbline-dev/plumbline/internal/chart"
	"github.com/plumbline-dev/plumbline/internal/cluster"
	"github.com/plumbline-dev/plumbline/internal/resource"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// rehearse is the preview of deploy. It fails where that is bound to.
func (c *call) rehearse(old record, next spec) (resource.Result, error) {
	outputs := next.preview(nil)
	outputs.Object["resourceNames"], outputs.Object["status"] = tree.Unknown{}, tree.Unknown{}
	if tree.HasUnknown(next.inputs.Object) {
		return resource.Result{Outputs: outputs}, nil
	}
	readErr := c.open(next)
	found, due, err := c.decide(old, next)
	if _, inUse := errors.AsType[*nameInUse](err); inUse {
		c.Log.Warn(fmt.Sprintf("`up` will fail unless it is uninstalled first: %v", err))
		return resource.Result{Outputs: outputs}, nil
	}
	if readErr != nil && (!old.isNew() || cluster.IsUnreachable(readErr)) {
		return resource.Result{Outputs: outputs}, nil // Diff has said so
	}
	var ch change
	var rendered chart.Rendered
	if err == nil && due {
		rendered, ch, err = c.render(old, next, found)
	} else if err == nil {
		ch, err = c.repair(old)
	}
	if c.mayRenderLater(err) {
		return resource.Result{Outputs: outputs}, nil
	} else if err != nil {
		return resource.Result{}, err
	}

	if old.isNew() {
		_, err = c.show(ch)
	}
	if inTheWay := c.checkOwnership(next, ch); inTheWay != nil {
		c.Log.Warn(fmt.Sprintf("`up` will fail unless it removes them first: %v", inTheWay))
	}
	for _, member := range ch.members {
		err = errors.Join(err, c.batch.Rehearse(member))
	}
	if err != nil && !old.isNew() && !next.NoUpgradeHooks && len(chart.InPhase(rendered.Hooks, "pre-upgrade")) > 0 {
		c.Log.Warn(fmt.Sprintf("`up` will fail unless a pre-upgrade hook makes way: %v", err))
		err = nil
	}
	revision := 0
	if last := c.history.last(); last != nil {
		revision = last.Version
	}
	if due {
		revision++
	}
	outputs = next.preview(ch.declared)
	outputs.Object["status"] = tree.Object{
		"name": next.Name, "namespace": next.Namespace, "revision": int64(revision), "status": helmstatus.StatusDeployed.String(),
		"chart": found.Metadata.Name, "version": found.Metadata.Version, "appVersion": found.Metadata.AppVersion,
	}
	return resource.Result{Outputs: outputs}, err
}

// mayRenderLater warns instead, if the templates have failed in a preview whose earlier resources
// make objects. They may look those up.
func (c *call) mayRenderLater(err error) bool {
	_, inTemplates := errors.AsType[*renderError](err)
	if !inTemplates || !c.Objects.MakesObjects() || !strings.Contains(err.Error(), "execution error") {
		return false
	}
	c.Log.Warn(fmt.Sprintf("`up` will fail unless its earlier steps make what the chart needs: %v", err))
	return true
}
