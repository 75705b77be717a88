package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/plumbline-dev/plumbline/internal/testkit"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// The model knows what a stack should be, and nothing of how the provider gets it there.

// knob is a field that a history may turn. Its values are YAML, and "" leaves it out.
type knob struct {
	path     string
	values   []string
	replaces bool
	// byHand are the JSON patches that a person may make to it, given that it is set.
	byHand []string
}

func scalar(path, handValue string, values ...string) knob {
	k := knob{path: path, values: values, byHand: []string{"{op: add, path: " + pointer(path) + ", value: " + handValue + "}"}}
	if slices.Contains(values, "") {
		k.byHand = append(k.byHand, "{op: remove, path: "+pointer(path)+"}")
	}
	return k
}

func pointer(path string) string {
	return "/" + strings.NewReplacer(".", "/", "[", "/", "]", "").Replace(path)
}

func replacing(k knob) knob {
	k.replaces = true
	return k
}

type blueprint struct {
	name, kind, base string
	knobs            []knob
}

const container0 = "spec.template.spec.containers[0]"

var label = scalar("metadata.labels.team", "edited", "a", "b", "")

var blueprints = []blueprint{
	{"named", "ConfigMap", configMap("named", "fixed: a"), []knob{label, replacing(scalar("data.key", "edited", "a", "b", ""))}},
	{"auto", "ConfigMap", `{apiVersion: v1, kind: ConfigMap, data: {fixed: a}, pulumi: {name: auto}}`, []knob{label, replacing(scalar("data.key", "edited", "a", "b"))}},
	{"robot", "ServiceAccount", object("v1", "ServiceAccount", "robot", ""), []knob{label, scalar("automountServiceAccountToken", "true", "false", "")}},
	{"front", "Service", service("front", ""), []knob{label, {
		path: "spec.ports", byHand: []string{"{op: add, path: /spec/ports/0/port, value: 99}"}, values: []string{
			"[{name: a, port: 53, protocol: TCP, targetPort: 1}]", "[{name: b, port: 53, protocol: UDP, targetPort: 1}]",
			"[{name: a, port: 53, protocol: TCP, targetPort: 2}, {name: b, port: 53, protocol: UDP, targetPort: 1}]",
		},
	}}},
	{"web", "Deployment", strings.Replace(deployment("web", "resources: {limits: {cpu: '0.5'}}"), "{labels: {app: web}}", "{labels: {app: web, tier: a}}", 1), []knob{
		label, scalar("spec.replicas", "3", "1", "2"), scalar(container0+".image", "edited", "'web:1'", "'web:2'"),
		scalar(container0+".args", "[edited]", "[a]", "[b, a]", ""),
		{path: "spec.selector.matchLabels.tier", values: []string{"", "a"}, replaces: true},
		{path: container0 + ".env", values: []string{"[{name: A, value: a}]", "[{name: A, value: b}, {name: B, value: b}]", ""}, byHand: []string{
			"{op: add, path: " + pointer(container0) + "/env/0/value, value: edited}", "{op: remove, path: " + pointer(container0) + "/env}",
		}},
	}},
}

// settings maps a resource's knobs, by path, to their values.
type settings map[string]string

type model struct {
	dice *rand.Rand
	// declared is the program, and applied the program of the last successful up.
	declared, applied map[string]settings
	// touched has the knobs, as "resource path", that were edited by hand since then.
	touched map[string]bool
	deleted map[string]bool
	// scaled is the autoscaler's number of replicas, while it holds that field.
	scaled string
}

func newModel(seed uint64) *model {
	m := &model{dice: rand.New(rand.NewPCG(seed, 0)), declared: map[string]settings{}}
	m.settle()
	for _, b := range blueprints {
		m.add(b)
	}
	return m
}

func pick[T any](m *model, from []T) T { return from[m.dice.IntN(len(from))] }

func (m *model) add(b blueprint) {
	m.declared[b.name] = settings{}
	for _, k := range b.knobs {
		m.declared[b.name][k.path] = pick(m, k.values)
	}
}

// settle notes a successful up.
func (m *model) settle() {
	m.applied, m.touched, m.deleted = map[string]settings{}, map[string]bool{}, map[string]bool{}
	for name, knobs := range m.declared {
		m.applied[name] = maps.Clone(knobs)
	}
}

func (m *model) program(s *stack) []string {
	var manifests []string
	for _, b := range blueprints {
		if m.declared[b.name] == nil {
			continue
		}
		manifest := s.parse(b.base)
		for path, value := range m.declared[b.name] {
			if value != "" {
				manifest = testkit.With(manifest, path, value)
			}
		}
		manifests = append(manifests, s.json(manifest))
	}
	return manifests
}

func (m *model) edited(b blueprint, test func(knob) bool) bool {
	return slices.ContainsFunc(b.knobs, func(k knob) bool { return test(k) && m.declared[b.name][k.path] != m.applied[b.name][k.path] })
}

// allowed returns what a preview may plan for a resource, with "" for nothing.
func (m *model) allowed(b blueprint) []string {
	drifted := slices.ContainsFunc(b.knobs, func(k knob) bool { return m.touched[b.name+" "+k.path] })
	gone := map[bool][]string{true: {"create"}}[m.deleted[b.name]] // once a refresh has seen it
	switch declared, applied := m.declared[b.name] != nil, m.applied[b.name] != nil; {
	case !declared && (!applied || m.deleted[b.name]):
		return []string{"", "delete"}
	case !declared:
		return []string{"delete"}
	case !applied:
		return []string{"create"}
	case m.edited(b, func(k knob) bool { return k.replaces }) && (drifted || m.deleted[b.name]):
		return append(gone, "replace", "update") // the hand may have done what the program now asks
	case m.edited(b, func(k knob) bool { return k.replaces }):
		return []string{"replace"}
	case drifted || m.deleted[b.name] || m.edited(b, func(knob) bool { return true }):
		return append(gone, "update")
	}
	return []string{""}
}

// mismatches compares a live object with what the program declares.
func (m *model) mismatches(b blueprint, live tree.Object) []string {
	var found []string
	for path, value := range m.declared[b.name] {
		if path == "spec.replicas" {
			value = cmp.Or(m.scaled, value)
		}
		if got := testkit.Path(path).In(live); !tree.Equal(testkit.Value(value), got) {
			found = append(found, fmt.Sprintf("%s %s is %v, not %q", b.name, path, got, value))
		}
	}
	return found
}
