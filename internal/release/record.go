package release

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	helmrelease "helm.sh/helm/v4/pkg/release/v1"

	"github.com/plumbline-dev/plumbline/internal/chart"
	"github.com/plumbline-dev/plumbline/internal/manifest"
	"github.com/plumbline-dev/plumbline/internal/resource"
	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

const (
	receiptKey = state.ReceiptKey
	// receiptFormat rises only with a change that older releases of Plumbline would misread.
	receiptFormat = 1
)

// receipt is what Helm's own record of a release lacks.
type receipt struct {
	Format  int           `json:"format"`
	Cluster state.Cluster `json:"cluster,omitzero"`
	// Lineage is the release's createdLabel as this resource knows it.
	Lineage string `json:"lineage,omitempty"`
	// Revision is the last that this resource wrote or adopted. Numbers start again after an uninstall, so Stamp has its time.
	Revision int    `json:"revision"`
	Stamp    string `json:"stamp,omitempty"`
	// Digest is of the chart on disk, and Stored of the part of it that Helm keeps.
	Digest string `json:"digest,omitempty"`
	Stored string `json:"stored,omitempty"`
	// Members is the JSON of a state.Members.
	Members    string `json:"members,omitempty"`
	Unfinished string `json:"unfinished,omitempty"`
	// Mending says that what did not finish was a repair, which needs no new revision.
	Mending bool `json:"mending,omitempty"`
}

// valuesKey is the entry among the members that says which values are secret, for reuseValues.
const valuesKey = "values"

func stampOf(revision *helmrelease.Release) string {
	return revision.Info.LastDeployed.UTC().Format(time.RFC3339Nano)
}

// is reports whether a revision is the recorded one.
func (r receipt) is(revision *helmrelease.Release) bool {
	return revision.Version == r.Revision && (r.Stamp == "" || r.Stamp == stampOf(revision))
}

// adopt makes a revision the recorded one.
func (r *receipt) adopt(revision *helmrelease.Release) {
	r.Lineage, r.Revision, r.Stamp, r.Stored = revision.Labels[createdLabel], revision.Version, stampOf(revision), chart.Identify(revision.Chart)
}

// record is what state holds of a release.
type record struct {
	spec
	receipt
	members state.Members
}

func decode(stored resource.Stored) (r record, err error) {
	inputs := stored.Inputs
	outputs := stored.Outputs.Object
	// After a failed update of the official provider, only the engine's inputs are those of the last good one.
	if sent := tree.Map(outputs, "__inputs"); sent != nil && (outputs[receiptKey] != nil || len(inputs.Object) == 0) {
		inputs = state.Document{Object: sent, Secrets: slices.Concat(inputs.Secrets, stored.Outputs.Secrets)}
	}
	if r.spec, err = parse(inputs); err != nil {
		return r, err
	}
	if namespace, name, qualified := strings.Cut(stored.ID, "/"); qualified {
		r.Namespace, r.Name = namespace, name
	} else {
		r.Namespace, r.Name = cmp.Or(r.Namespace, "default"), stored.ID
	}
	if format, _ := tree.Number(tree.Get(outputs, receiptKey, "format")); format > receiptFormat {
		return r, fmt.Errorf("%s: its state has format %v, and this release of Plumbline reads up to %d; upgrade the plugin", r.spec, format, receiptFormat)
	}
	revision, _ := tree.Number(tree.Get(outputs, "status", "revision"))
	r.Revision = int(revision)
	if err = tree.Decode(tree.Map(outputs, receiptKey), &r.receipt); err == nil && r.Members != "" {
		err = json.Unmarshal([]byte(r.Members), &r.members)
	}
	if tree.IsUnknown(tree.Get(outputs, receiptKey, "members")) {
		r.Digest = "" // as if the official provider had written it
	}
	if err != nil {
		return r, fmt.Errorf("%s: the output %s in its state is damaged; remove it with `pulumi stack export` and `import`: %w", r.spec, receiptKey, err)
	}
	return r, nil
}

// result is the state of a release whose newest revision is last.
func (r record) result(last *helmrelease.Release, objects []manifest.Object) resource.Result {
	r.Format, r.Members = receiptFormat, ""
	if len(r.members) > 0 {
		text, _ := json.Marshal(r.members)
		r.Members = string(text)
	}
	outputs := r.preview(objects)
	outputs.Object["status"] = tree.Object{
		"name": last.Name, "namespace": last.Namespace, "revision": int64(last.Version), "status": last.Info.Status.String(),
		"chart": last.Chart.Name(), "version": last.Chart.Metadata.Version, "appVersion": last.Chart.AppVersion(),
	}
	var stored tree.Object
	text, _ := json.Marshal(r.receipt)
	_ = json.Unmarshal(text, &stored)
	outputs.Object[receiptKey] = stored
	if r.members.MayHoldSecrets() {
		outputs.Secrets = append(outputs.Secrets, tree.Fields(receiptKey, "members"))
	}
	return resource.Result{ID: r.id(), Outputs: outputs}
}

// preview is the outputs but for the status, of which only the names are certain.
func (s spec) preview(objects []manifest.Object) state.Document {
	names := tree.Object{}
	for _, o := range objects {
		key := path.Join(o.Key().Kind.String(), o.Kind().GroupVersion().String())
		names[key] = append(tree.List(names, key), o.Key().ID())
		slices.SortFunc(tree.List(names, key), func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	}
	outputs := tree.CloneObject(s.inputs.Object)
	// The official provider crashes on an __inputs that is not one secret.
	outputs["resourceNames"], outputs["__inputs"] = names, s.inputs.Object
	return state.Document{Object: outputs, Secrets: append(slices.Clip(s.inputs.Secrets), tree.Fields("__inputs"))}
}
