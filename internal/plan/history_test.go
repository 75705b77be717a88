package plan_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/shape"
	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/testkit"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// manager is who writes. One without a name leaves no holder.
type manager struct{ name, operation, subresource string }

var (
	us         = manager{"pulumi-kubernetes-1234", "Apply", ""}
	kubectl    = manager{"kubectl-edit", "Update", ""}
	controller = manager{"operator", "Update", ""}
	applier    = manager{"argocd", "Apply", ""}
	autoscaler = manager{"kube-controller-manager", "Update", "scale"}
	nobody     = manager{}
)

const (
	deployment = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop, labels: {team: payments, tier: front}}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template: {spec: {containers: [{name: web, image: 'web:1'}]}}`
	configMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: app, namespace: shop}, data: {foo: bar}}"

	replicas  = "spec.replicas"
	team      = "metadata.labels.team"
	podSpec   = "spec.template.spec"
	container = podSpec + ".containers[name=web]"
	image     = container + ".image"
	env       = container + ".env"
)

// object writes a document of the given kind around its YAML fields.
func object(apiVersion, kind, fields string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: it, namespace: shop}, %s}", apiVersion, kind, fields)
}

// history is one resource over time: its program, its state, and a model of the server that keeps
// managedFields. Values are YAML, and an empty one removes the path.
type history struct {
	plan.Input
	t       require.TestingT
	admit   func(tree.Object) // the server's defaults and webhooks
	holders map[manager]*fieldpath.Set
	order   []manager // by the time of their last write
}

// program starts a history that has not been created yet.
func program(t require.TestingT, text string) *history {
	h := &history{t: t, admit: func(tree.Object) {}, holders: map[manager]*fieldpath.Set{}}
	h.Declared, h.Options = testkit.Object(text), plan.Options{Policy: plan.Repair, Managers: []string{us.name}}
	gvk := schema.FromAPIVersionAndKind(tree.String(h.Declared, "apiVersion"), tree.String(h.Declared, "kind"))
	h.Kind, h.Shape = gvk.GroupKind(), shape.Schemaless()
	if builtin, found := shape.Builtin(gvk); found {
		h.Shape = builtin
	}
	return h
}

func deploy(t require.TestingT, text string) *history { return program(t, text).create() }

func (h *history) declare(path, value string) *history {
	h.Declared = testkit.With(h.Declared, path, value)
	return h
}

// admitting has the server put a value at path in every write.
func (h *history) admitting(path, value string) *history {
	h.admit = func(o tree.Object) { maps.Copy(o, testkit.With(o, path, value)) }
	return h
}

func (h *history) ignoring(paths ...string) *history {
	for _, path := range paths {
		h.Ignore = append(h.Ignore, tree.Pattern(testkit.Path(path)))
	}
	return h
}

func (h *history) create() *history {
	body := plan.ForCreate(h.Shape, h.Declared)
	h.write(us, testkit.With(body, "metadata.uid", "first"), body)
	return h.store(h.Declared, plan.NewReceipt(h.Shape, h.Declared, h.Live))
}

func (h *history) edit(by manager, path, value string) *history {
	h.write(by, testkit.With(h.Live, path, value), nil)
	return h
}

func (h *history) delete() *history {
	h.Live, h.Gone = nil, true
	return h
}

func (h *history) plan() *plan.Plan { return plan.Make(h.Input) }

func (h *history) up() *history {
	p := h.plan()
	require.Empty(h.t, p.Conflicts)
	h.write(us, p.Write.Result(h.Shape, h.Live), p.Write.Desired)
	return h.store(p.Declared, p.ReceiptFor(h.Live))
}

func (h *history) refresh() *history { return h.store(h.Sent, h.plan().ReceiptForRefresh()) }

// official turns state into what the official provider would hold of the live object.
func (h *history) official() *history {
	h.Recorded, h.Receipt = h.Live, plan.DeriveReceipt(h.Shape, h.Sent, h.Live, h.Managers)
	return h
}

// store goes through the stored form, in which a receipt's paths lose their keys.
func (h *history) store(sent tree.Object, receipt plan.Receipt) *history {
	record := state.Record{Object: state.Document{Object: h.Live}, Sent: state.Document{Object: sent}, Receipt: &receipt}
	record, err := state.Decode(record.Encode(state.NewRedactor(state.Document{})), state.Document{})
	require.NoError(h.t, err)
	h.Sent, h.Recorded, h.Receipt = record.Sent.Object, record.Object.Object, *record.Receipt
	return h
}

// write makes next the live object. The writer takes what it changes, and shares the rest of applied.
func (h *history) write(by manager, next, applied tree.Object) {
	h.admit(next)
	before, after := h.fields(h.Live), h.fields(next)
	changed, present := &fieldpath.Set{}, &fieldpath.Set{}
	for name, field := range after {
		present.Insert(field.path)
		if old, existed := before[name]; !existed || !tree.Equal(old.value, field.value) {
			changed.Insert(field.path)
		}
	}
	for m, held := range h.holders {
		h.holders[m] = held.Intersection(present).Difference(changed)
	}
	if applied != nil {
		changed = &fieldpath.Set{}
		for _, field := range h.fields(applied) {
			changed.Insert(field.path)
		}
	} else if held := h.holders[by]; held != nil {
		changed = changed.Union(held)
	}
	h.holders[by] = changed.Intersection(present)
	h.order = append(slices.DeleteFunc(h.order, func(m manager) bool { return m == by }), by)

	var entries []any
	for i, m := range h.order {
		var fields tree.Object
		text, err := h.holders[m].ToJSON()
		require.NoError(h.t, err)
		require.NoError(h.t, json.Unmarshal(text, &fields))
		if m != nobody && len(fields) > 0 {
			entries = append(entries, tree.Object{
				"manager": m.name, "operation": m.operation, "subresource": m.subresource,
				"time": time.Unix(int64(i), 0).UTC().Format(time.RFC3339), "fieldsV1": fields,
			})
		}
	}
	tree.Map(next, "metadata")["managedFields"] = entries
	h.Live = next
}

type ownable struct {
	path  fieldpath.Path
	value any
}

// fields lists what can be owned in o: scalars, atomic values, and the presence of keyed items.
func (h *history) fields(o tree.Object) map[string]ownable {
	found := map[string]ownable{}
	var walk func(*shape.Type, any, fieldpath.Path)
	walk = func(t *shape.Type, v any, at fieldpath.Path) {
		steps, keyed := t.Steps(tree.List(v))
		switch {
		case len(tree.Map(v)) > 0 && !t.Atomic:
			for name, child := range tree.Map(v) {
				walk(t.Field(name), child, append(at.Copy(), fieldpath.FieldNameElement(name)))
			}
		case keyed:
			for _, step := range steps {
				item := append(at.Copy(), fieldpath.ValueElement(value.NewValueInterface(step.Member)))
				if step.Key != nil {
					var key []any
					for _, name := range tree.Keys(step.Key) {
						key = append(key, name, step.Key[name])
					}
					item[len(at)] = fieldpath.PathElement{Key: fieldpath.KeyByFields(key...)}
				}
				found[item.String()] = ownable{item, true}
				walk(t.Item(), step.In(v), item)
			}
		default:
			found[at.String()] = ownable{at, v}
		}
	}
	walk(h.Shape, testkit.With(o, "metadata.managedFields", ""), nil)
	return found
}

// plans requires the plan to be exactly these lines, in any order. None means that it is clean.
func (h *history) plans(want ...string) *history {
	p := h.plan()
	var got []string
	changes := len(p.Edits) > 0 || p.Restore
	for _, edit := range p.Edits {
		got = append(got, opWords[edit.Op]+edit.Path.String()+effectWords[edit.Effect])
	}
	for _, finding := range p.Findings {
		words := verdictWords[finding.Verdict]
		if finding.Repair {
			words, changes = "repair "+words, true
		}
		got = append(got, words+finding.Path.String()+by(finding))
	}
	for _, conflict := range p.Conflicts {
		got = append(got, "conflict "+conflict.Path.String()+by(conflict))
	}
	require.ElementsMatch(h.t, want, got)
	require.Equal(h.t, changes, p.Changes())
	return h
}

var (
	opWords      = map[plan.Op]string{plan.Add: "add ", plan.Update: "update ", plan.Delete: "delete "}
	effectWords  = map[plan.Effect]string{plan.Replaces: " replaces", plan.MayReplace: " may replace", plan.Forbidden: " forbidden"}
	verdictWords = map[plan.Verdict]string{
		plan.Drifted: "drift ", plan.Shared: "shared ", plan.Irreversible: "irreversible ", plan.Added: "added ", plan.Stray: "stray ",
	}
)

func by(finding plan.Finding) string {
	if finding.By.Name == "" {
		return ""
	}
	return " by " + finding.By.Name
}

// has requires the live object to hold a value.
func (h *history) has(path, value string) *history {
	require.Equal(h.t, testkit.Value(value), testkit.Path(path).In(h.Live), path)
	return h
}
