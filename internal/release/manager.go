package release

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	helmstatus "helm.sh/helm/v4/pkg/release/common"

	"github.com/plumbline-dev/plumbline/internal/chart"
	"github.com/plumbline-dev/plumbline/internal/cluster"
	"github.com/plumbline-dev/plumbline/internal/ownership"
	"github.com/plumbline-dev/plumbline/internal/resource"
	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Manager is the Lifecycle of releases.
type Manager struct {
	Objects *resource.Manager
	Charts  *chart.Library
	Driver  string

	justRead sync.Map // the URNs whose next Diff only labels a refresh
}

// call is one request about one release.
type call struct {
	*Manager
	resource.Subject
	batch  *resource.Batch
	origin ownership.Origin
	// boundedWhole says that customTimeouts limits all the steps together.
	boundedWhole bool

	store   store
	history history
}

// begin starts a call, which the caller ends.
func (m *Manager) begin(ctx context.Context, s resource.Subject, of spec, action resource.Action) *call {
	c := &call{Manager: m, Subject: s, origin: ownership.OriginOf(m.Objects.ProviderID, s.URN), boundedWhole: action.Timeout > 0}
	action.Timeout = cmp.Or(action.Timeout, of.timeout())
	c.batch = m.Objects.Begin(ctx, s, action)
	return c
}

func (c *call) end() { c.batch.End() }

// nextStep gives a step the whole of the input timeout, as Helm does.
func (c *call) nextStep(s spec) {
	if !c.boundedWhole {
		c.end()
		c.batch = c.Objects.Begin(context.Background(), c.Subject, resource.Action{Timeout: s.timeout()})
	}
}

func (c *call) ctx() context.Context { return c.batch.Context() }

// open reads a release's history.
func (c *call) open(s spec) (err error) {
	if c.store, err = openStore(c.ctx(), c.Objects.Cluster(), c.Driver, s.Namespace); err == nil {
		c.history, err = c.store.history(c.ctx(), s.Name)
	}
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", s, err)
	}
	return nil
}

// guard is false if nothing shows this to be the cluster that the release was installed in.
func (c *call) guard(r record) (proven bool, err error) {
	return c.Objects.Guard(c.ctx(), r.spec.String(), r.Cluster, c.Log)
}

// busy returns an error while an operation that is not this resource's is pending.
func (c *call) busy(s spec) error {
	last := c.history.last()
	if last == nil || !last.Info.Status.IsPending() || wrote(c.origin, last) {
		return nil
	}
	return fmt.Errorf("%s is left alone: somebody else's revision %d is %s. Wait for it; if it was abandoned, run `helm rollback %s -n %s`, "+
		"or `helm uninstall` if it is the first", s, last.Version, last.Info.Status, s.Name, s.Namespace)
}

// Check completes the inputs, and resolves the chart's version.
func (m *Manager) Check(ctx context.Context, req resource.CheckRequest) (state.Document, []string, error) {
	m.justRead.Delete(req.URN)
	s, err := parse(req.News)
	if err != nil {
		return req.News, []string{err.Error()}, nil
	}
	c := m.begin(ctx, req.Subject, s, resource.Action{Preview: true})
	defer c.end()
	if m.Objects.SkipUpdateUnreachable && len(req.Olds.Object) > 0 {
		if _, err := m.Objects.Cluster().RESTConfig(c.ctx()); cluster.IsUnreachable(err) {
			return req.Olds, nil, nil
		}
	}
	if err := c.complete(&s, req); err != nil {
		return req.News, []string{err.Error()}, nil
	}
	return s.inputs, nil, nil
}

func (c *call) complete(s *spec, req resource.CheckRequest) error {
	inputs, olds := s.inputs.Object, req.Olds.Object
	fill := func(key string, value func() any) {
		if tree.IsZero(inputs[key]) {
			inputs[key] = value()
		}
	}
	fill("namespace", func() any {
		namespace, known := c.Objects.Cluster().DefaultNamespace(c.ctx())
		if !known {
			return cmp.Or(tree.String(olds, "namespace"), namespace)
		}
		return namespace
	})
	fill("name", func() any {
		if old := tree.String(olds, "name"); old != "" {
			return old
		}
		return cmp.Or(c.interruptedInstall(tree.String(inputs, "namespace")), req.Naming.Proposed, req.Naming.Random(req.Name))
	})
	if !s.SkipAwait {
		fill("timeout", func() any { return int64(defaultTimeout) })
	}
	if home, err := os.UserHomeDir(); s.Verify && err == nil {
		fill("keyring", func() any { return filepath.Join(home, ".gnupg", "pubring.gpg") })
	}
	s.Name, s.Namespace, s.Keyring = tree.String(inputs, "name"), tree.String(inputs, "namespace"), tree.String(inputs, "keyring")
	if err := chartutil.ValidateReleaseName(s.Name); err != nil && !s.isUnknown("name") {
		return fmt.Errorf("%s: %w", s, err)
	}

	if tree.HasUnknown(req.News.Object["valueYamlFiles"]) || tree.IsUnknown(inputs["values"]) {
		inputs["values"] = tree.Unknown{}
	} else {
		values, err := chart.Values(c.ctx(), req.News)
		if err != nil {
			return err
		}
		inputs["values"], s.inputs.Secrets = values.Object, slices.Concat(s.inputs.Secrets, values.Secrets.Under(tree.Fields("values")))
	}
	if s.isUnknown(sourceKeys...) {
		fill("version", func() any { return tree.Unknown{} })
		return nil
	}
	found, err := c.Charts.Get(s.source())
	if err != nil {
		return err
	}
	if inputs["version"] = found.Metadata.Version; s.Lint && !s.isUnknown("values") {
		return found.Lint(s.values().Object, s.Namespace)
	}
	return nil
}

// interruptedInstall returns the generated name of a release whose first run was killed, or "".
func (c *call) interruptedInstall(namespace string) string {
	store, err := openStore(c.ctx(), c.Objects.Cluster(), c.Driver, namespace)
	if err != nil || namespace == "" || c.Driver == "sql" {
		return ""
	}
	labels := map[string]string{"owner": "helm", "status": helmstatus.StatusPendingInstall.String(), writerLabel: writerOf(c.origin, 1)}
	if found, _ := store.query(c.ctx(), labels); len(found) > 0 {
		return found[0].Name
	}
	return ""
}
