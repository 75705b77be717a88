package release

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	helmrelease "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/plumbline-dev/plumbline/internal/chart"
	"github.com/plumbline-dev/plumbline/internal/manifest"
	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/resource"
	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Helm knows its objects by these.
const (
	releaseName      = "meta.helm.sh/release-name"
	releaseNamespace = "meta.helm.sh/release-namespace"
	resourcePolicy   = "helm.sh/resource-policy"
)

func annotationPath(name string) tree.Path { return tree.Fields("metadata", "annotations", name) }

// ownerOf returns the ID of the release that a live object belongs to, or "/".
func ownerOf(live tree.Object) string {
	return tree.String(live, "metadata", "annotations", releaseNamespace) + "/" + tree.String(live, "metadata", "annotations", releaseName)
}

// place brings rendered objects into the form in which they are sent. crds are the chart's own.
func (c *call) place(s spec, objects, crds []manifest.Object) error {
	// Helm gives the release's namespace to any kind that turns out to want one.
	_, err := manifest.FillNamespaces(slices.Concat(crds, objects), s.Namespace, func(kind schema.GroupVersionKind) (bool, bool, error) {
		namespaced, known, err := c.Objects.Scope(c.ctx(), kind)
		return namespaced || !known, true, err
	})
	for _, o := range objects {
		namespaced, known, unsure := c.Objects.Scope(c.ctx(), o.Kind())
		if err = cmp.Or(err, unsure); known && !namespaced {
			tree.Fields("metadata", "namespace").Delete(o.Object)
		}
		state.Normalise(o.Object)
	}
	return err
}

func (s spec) brand(objects []manifest.Object) {
	for _, o := range objects {
		tree.Fields("metadata", "labels", "app.kubernetes.io/managed-by").Set(o.Object, "Helm")
		annotationPath(releaseName).Set(o.Object, s.Name)
		annotationPath(releaseNamespace).Set(o.Object, s.Namespace)
	}
}

// objectsOf reads a stored revision's objects.
func (c *call) objectsOf(s spec, revision *helmrelease.Release) ([]manifest.Object, error) {
	objects, err := chart.ObjectsOf(revision.Manifest, func(string) {})
	if err == nil {
		err = c.place(s, objects, nil)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read revision %d of %s: %w", revision.Version, s, err)
	}
	s.brand(objects)
	return objects, nil
}

// sent returns what may be in the cluster: the deployed revision's objects, overlaid by those of any that failed since.
func (c *call) sent(r record) ([]manifest.Object, error) {
	var all []manifest.Object
	positions := map[manifest.Key]int{}
	for _, revision := range c.history.sinceDeployed() {
		objects, err := c.objectsOf(r.spec, revision)
		if err != nil {
			return nil, err
		}
		for _, o := range objects {
			o.Secrets = slices.Concat(o.Secrets, r.members[memberKey(o)].SecretPaths())
			// The members are those of the last revision that succeeded.
			charted := r.Digest != "" && isSuccess(revision) && r.is(revision)
			if !charted && (revision.Labels[secretsLabel] != "" || r.inputs.Secrets.Touch(tree.Fields("values"))) {
				o.Conceal() // nothing says where the chart has put the secret values
			}
			if i, seen := positions[o.Key()]; seen {
				o.Object = c.batch.Overlay(all[i].Object, o.Object)
				all[i] = o
			} else {
				positions[o.Key()], all = len(all), append(all, o)
			}
		}
	}
	return all, nil
}

func memberKey(o manifest.Object) string { return o.Key().Kind.String() + " " + o.Key().ID() }

// change takes a release's objects from what was sent to what is declared.
type change struct {
	declared []manifest.Object
	members  []resource.Member // one for each of declared
	dropped  []manifest.Object
}

func (c *call) changeTo(r record, declared []manifest.Object) (change, error) {
	sent, err := c.sent(r)
	ch := change{declared: declared}
	// A receipt is of one revision, and of no use once anything else has been tried.
	current := c.history.deployed() != nil && c.history.deployed() == c.history.last() && r.is(c.history.last())
	for _, o := range declared {
		member := resource.Member{Declared: o.Document}
		if i := slices.IndexFunc(sent, func(old manifest.Object) bool { return old.Key() == o.Key() }); i >= 0 {
			member.Sent = sent[i].Document
			sent = slices.Delete(sent, i, i+1)
			if current && r.Digest != "" {
				member.Receipt = new(r.members[memberKey(o)].Receipt())
			}
		}
		if len(c.history.sinceDeployed()) > 1 || c.history.deployed() == nil {
			member.Policy = plan.Repair // what a failed revision left is no drift to be lenient with
		}
		ch.members = append(ch.members, member)
	}
	ch.dropped = sent
	return ch, err
}

// repair is the change that only undoes drift, from the stored manifest.
func (c *call) repair(r record) (change, error) {
	objects, err := c.sent(r)
	if err != nil {
		return change{}, err
	}
	return c.changeTo(r, objects)
}

// checkOwnership refuses objects that are new to the release, and exist as somebody else's.
func (c *call) checkOwnership(s spec, ch change) error {
	var problems []error
	for i, member := range ch.members {
		if member.Sent.Object != nil || s.TakeOwnership {
			continue
		}
		// Whoever may not read it learns so from the write.
		if live, _ := c.batch.Get(member.Declared.Object); live != nil && ownerOf(live) != s.id() {
			problems = append(problems, fmt.Errorf("%s already exists and is not part of %s; delete it, or set takeOwnership", ch.declared[i].Key(), s))
		}
	}
	return errors.Join(problems...)
}

func isKept(object tree.Object) bool { return annotationPath(resourcePolicy).In(object) == "keep" }
