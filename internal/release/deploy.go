package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	helmstatus "helm.sh/helm/v4/pkg/release/common"

	"github.com/plumbline-dev/plumbline/internal/chart"
	"github.com/plumbline-dev/plumbline/internal/manifest"
	"github.com/plumbline-dev/plumbline/internal/resource"
	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Create installs a release, or carries on with one that an earlier attempt left.
func (m *Manager) Create(ctx context.Context, s resource.Subject, inputs state.Document, action resource.Action) (resource.Result, error) {
	next, err := parse(inputs)
	if err != nil {
		return resource.Result{}, err
	}
	return m.deploy(ctx, s, record{spec: next}, next, action)
}

// Update upgrades a release or, if no revision is due, repairs its objects.
func (m *Manager) Update(ctx context.Context, req resource.ChangeRequest, action resource.Action) (resource.Result, error) {
	old, err := decode(req.Stored)
	if err != nil {
		return resource.Result{}, err
	}
	next, err := parse(req.News)
	if err != nil {
		return resource.Result{}, err
	}
	return m.deploy(ctx, req.Subject, old, next, action)
}

func (r record) isNew() bool { return r.Revision == 0 }

func (m *Manager) deploy(ctx context.Context, s resource.Subject, old record, next spec, action resource.Action) (resource.Result, error) {
	c := m.begin(ctx, s, next, action)
	defer c.end()
	if action.Preview {
		return c.rehearse(old, next)
	}
	if err := m.Objects.Cluster().Reach(c.ctx()); err != nil {
		return resource.Result{}, fmt.Errorf("cannot deploy %s: %w", next, err)
	}
	if err := c.open(next); err != nil {
		return resource.Result{}, err
	}
	found, due, err := c.decide(old, next)
	if err != nil {
		return resource.Result{}, err
	}
	if !due {
		return c.mend(old, next, found)
	}
	rendered, ch, err := c.render(old, next, found)
	if err == nil {
		err = c.checkOwnership(next, ch)
	}
	if err != nil {
		return resource.Result{}, err
	}
	return c.revise(old, next, found, rendered, ch)
}

// decide says whether a revision is due, or why nothing may be done.
func (c *call) decide(old record, next spec) (found chart.Chart, due bool, err error) {
	proven, err := c.guard(old)
	if err = cmp.Or(err, c.busy(next)); err != nil {
		return found, false, err
	}
	switch last := c.history.last(); {
	case !old.isNew() && !c.history.installed() && !proven:
		return found, false, fmt.Errorf("%s is not in this cluster, and state does not say which cluster it was in. "+
			"Check the kubeconfig's context; if it was uninstalled, run `pulumi up --refresh`", next)
	case !old.isNew() || last == nil || wrote(c.origin, last):
	case !next.Replace || last.Info.Status != helmstatus.StatusFailed && last.Info.Status != helmstatus.StatusUninstalled:
		return found, false, &nameInUse{next}
	}
	found, err = c.Charts.Get(next.source())
	return found, err == nil && (old.isNew() || c.whyRevise(old, next, found).due), err
}

type nameInUse struct{ spec }

func (e *nameInUse) Error() string {
	return fmt.Sprintf("%s already exists, and is not this resource's; import it or choose another name. "+
		"If it has failed or was uninstalled, set replace", e.spec)
}

func (c *call) valuesFor(old record, next spec) state.Document {
	values := next.values()
	if deployed := c.history.deployed(); deployed != nil && next.reusesValues() {
		values.Object = commonutil.MergeTables(tree.CloneObject(values.Object), tree.CloneObject(deployed.Config))
		for _, path := range slices.Concat(old.members[valuesKey].SecretPaths(), old.inputs.Secrets.Below(tree.Fields("values"))) {
			if !values.Secrets.Cover(path) {
				values.Secrets = append(values.Secrets, path)
			}
		}
	}
	return values
}

type renderError struct{ error }

func (e *renderError) Unwrap() error { return e.error }

// render makes the next revision, and the change that leads to it.
func (c *call) render(old record, next spec, found chart.Chart) (chart.Rendered, change, error) {
	request := chart.Request{
		Name: next.Name, Namespace: next.Namespace, Revision: 1, IsUpgrade: c.history.deployed() != nil, Values: c.valuesFor(old, next), APIVersions: c.Objects.DeclaredAPIs(),
		SubchartNotes: next.RenderSubchartNotes, Cluster: c.Objects.Cluster(), InstallsCRDs: !next.SkipCrds, Warn: c.Log.Warn,
	}
	if last := c.history.last(); last != nil {
		request.Revision = last.Version + 1
	}
	if next.Postrender != "" {
		request.PostRenderer = []string{next.Postrender}
	}
	rendered, err := found.Render(c.ctx(), request)
	if err != nil {
		return rendered, change{}, &renderError{err}
	}
	if request.IsUpgrade || next.SkipCrds {
		rendered.CRDs = nil // as in Helm, they are only ever installed
	}
	problems := []error{c.place(next, slices.Concat(rendered.Objects, chart.ObjectsIn(rendered.Hooks)), rendered.CRDs)}
	if _, err := manifest.Positions(rendered.Objects); err != nil {
		problems = append(problems, err)
	}
	for _, o := range slices.Concat(rendered.CRDs, rendered.Objects) {
		if !next.DisableOpenapiValidation {
			problems = append(problems, c.batch.Check(o.Object, o.Where))
		}
	}
	next.brand(rendered.Objects)
	ch, err := c.changeTo(old, rendered.Objects)
	return rendered, ch, errors.Join(append(problems, err)...)
}
