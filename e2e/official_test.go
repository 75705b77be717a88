package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/plumbline-dev/plumbline/e2e/testbed"
	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// story is something that happened to a stack under the official provider, and what must follow under ours.
type story struct {
	mode   bool
	happen func(s *stack)
	check  func(s *stack)
}

func (st story) program() []string {
	manifests := []string{
		configMap("settings, labels: {team: payments}", "foo: bar, more: baz"), object("v1", "Secret", "token", "stringData: {key: some-value}"),
		`{apiVersion: v1, kind: ConfigMap, data: {foo: bar}, pulumi: {name: auto}}`, object("v1", "ServiceAccount", "robot", ""),
		service("front, annotations: {pulumi.com/skipAwait: 'true'}", "ports: [{port: 80}]"),
		deployment("web", `image: 'web:1', env: [{name: EMPTY, value: ""}], resources: {limits: {cpu: 1000m}}`),
	}
	if st.mode == serverSide {
		manifests = append(manifests, patchOf("v1", "ServiceAccount", `"${robot.metadata.name}", labels: {patched: a}`, "automountServiceAccountToken: false"))
	}
	return manifests
}

var officialStories = map[string]story{
	"server-side": {mode: serverSide, check: carriesOn},
	"client-side": {mode: clientSide, check: carriesOn},
	"refreshed-drift": {
		mode: serverSide,
		happen: func(s *stack) {
			s.patch("cm/settings", "[{op: add, path: /data/foo, value: edited}, {op: remove, path: /data/more}, {op: remove, path: /metadata/labels/team}]")
			s.kubectl(`patch secret/token -p {"stringData":{"key":"edited"}}`)
			s.kubectl("set image deploy/web web=web:2")
			s.pulumi(refresh)
		},
		check: func(s *stack) {
			s.says(s.plans(ops{"settings": "update", "token": "update", "web": "update"}), `"web:2" -> "web:1" (kubectl-set`)
			s.upInPlace()
			s.has("cm/settings", "data + metadata.labels.team", `{"foo":"bar","more":"baz"} payments`)
			s.has("deploy/web", image, "web:1")
		},
	},
	"refused-update": {
		mode: serverSide,
		happen: func(s *stack) {
			s.edit("replicas: 1", "replicas: -1", "web:1", "web:2")
			s.fails(up, "replicas")
		},
		check: func(s *stack) {
			s.edit("web:1", "web:2")
			s.plans(ops{"web": "update"})
			s.upInPlace()
			s.has("deploy/web", image, "web:2")
		},
	},
	"failed-wait": {
		mode: clientSide,
		happen: func(s *stack) {
			s.edit("web:1", "missing:2", "  name: web\n", "  name: web\n  annotations: {pulumi.com/timeoutSeconds: '3'}\n")
			s.fails(up, "timed out")
		},
		check: func(s *stack) {
			s.pulumi(refresh) // with waits off, this erases every note of the failure
			s.plans(ops{"web": "update"})
			s.upInPlace()
			s.has("deploy/web", image+` + metadata.annotations.pulumi\.com/timeoutSeconds`, "web:1")
		},
	},
}

// upInPlace runs up, which must leave the stack clean and every object the one that it was.
func (s *stack) upInPlace() {
	s.t.Helper()
	const uids = "get cm,secret,svc,deploy,sa --field-selector=metadata.name!=default -o jsonpath={.items[*].metadata.uid}"
	before := s.kubectl(uids)
	s.up()
	require.Equal(s.t, before, s.kubectl(uids))
	s.settled()
}

func carriesOn(s *stack) {
	s.as(testbed.Reader).settled()
	s.kubectl(`patch cm/settings -p {"data":{"foo":"edited"}}`)
	s.edit("web:1", "web:2", ", labels: {team: payments}", "")
	s.plans(ops{"settings": "update", "web": "update"}, "--refresh")
	s.upInPlace()
	s.has("cm/settings", "data.foo + metadata.labels.team", "bar")
	require.NotContains(s.t, s.field("cm/settings", "metadata.annotations"), "last-applied")
	s.waits().pulumi(destroy)
	require.Nil(s.t, s.get("deploy/web"))
}

// recording is a stack's state and its objects, with $NS for their namespace.
type recording struct{ Resources, Objects []any }

func (s *stack) recordingFile(name string) string { return s.testdata("states/" + name + ".json") }

func (s *stack) recorded(name string) recording {
	var r recording
	require.NoError(s.t, json.Unmarshal([]byte(s.expand(s.read(s.recordingFile(name)))), &r))
	return r
}

// restore makes the objects, with their managedFields, and imports the state with their new UIDs.
func (s *stack) restore(r recording) {
	export := s.parse(s.pulumi("stack export"))
	tree.Map(export, "deployment")["resources"] = r.Resources
	state := s.json(export)
	for _, item := range r.Objects {
		object := tree.CloneObject(tree.Map(item))
		for _, path := range []string{"metadata.uid", "metadata.resourceVersion", "spec.clusterIP", "spec.clusterIPs"} {
			tree.Fields(strings.Split(path, ".")...).Delete(object)
		}
		created := s.parse(s.pipe(s.json(object), "create --save-config=false --field-manager=restorer -o json -f -"))
		name := tree.String(object, "kind") + "/" + tree.String(object, "metadata", "name")
		entries := append(tree.List(item, "metadata", "managedFields"), tree.Object{})
		s.patch(name, s.json([]any{tree.Object{"op": "add", "path": "/metadata/managedFields", "value": entries[:max(1, len(entries)-1)]}}))
		state = strings.ReplaceAll(state, tree.String(item, "metadata", "uid"), tree.String(created, "metadata", "uid"))
	}
	s.pulumi("stack import --file " + s.write("import.json", state))
}

func TestRecordedStateOfTheOfficialProvider(t *testing.T) {
	t.Parallel()
	for name, story := range officialStories {
		t.Run(name, func(t *testing.T) {
			s := newStack(t)
			s.setMode(story.mode)
			s.declare(story.program()...)
			s.restore(s.recorded(name))
			story.check(s)
		})
	}
}

func TestRecordedStateOfOurOwn(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"plumbline-format-1", "plumbline-format-2"} {
		t.Run(format, func(t *testing.T) {
			s := newStack(t)
			s.declare(officialStories["server-side"].program()...)
			s.restore(s.recorded(format))
			carriesOn(s)
		})
	}
}

// These shapes are not recorded. They are made from version 4's by what is known to differ.
func TestOlderShapesOfState(t *testing.T) {
	t.Parallel()
	for name, age := range map[string]func(resource, outputs tree.Object){
		"version 3": func(_, _ tree.Object) {},
		"without keys": func(resource, outputs tree.Object) {
			for _, key := range []string{"__inputs", "__initialApiVersion", "__fieldManager"} {
				delete(outputs, key)
			}
			delete(tree.Map(outputs, "metadata"), "managedFields")
			delete(tree.Map(resource, "inputs", "metadata"), "namespace")
			tree.Fields("inputs", "metadata", "annotations", "pulumi.com/initialApiVersion").Set(resource, outputs["apiVersion"])
		},
		"inputs and live": func(resource, outputs tree.Object) {
			resource["outputs"] = tree.Object{"inputs": outputs["__inputs"], "live": outputs}
			for _, key := range []string{"__inputs", "__initialApiVersion", "__fieldManager"} {
				delete(outputs, key)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStack(t) // in server-side mode, as after an upgrade from version 3
			s.declare(officialStories["client-side"].program()...)
			r := s.recorded("client-side")
			for _, entry := range r.Resources {
				if resource := tree.Map(entry); tree.Get(resource, "outputs", "kind") != nil {
					s.asVersion3(resource, r.Objects)
					age(resource, tree.Map(resource, "outputs"))
					r.annotate(resource, "pulumi.com/initialApiVersion", tree.Get(resource, "inputs", "metadata", "annotations", "pulumi.com/initialApiVersion"))
				}
			}
			s.restore(r)
			carriesOn(s)
		})
	}
}

// asVersion3 undoes the normalising of inputs, and adds the last-applied annotation.
func (s *stack) asVersion3(resource tree.Object, objects []any) {
	inputs := s.parse(strings.Replace(s.json(resource["inputs"]), `"cpu":"1"`, `"cpu":"1000m"`, 1))
	if inputs["kind"] == "Secret" {
		delete(inputs, "data")
		inputs["stringData"] = tree.Object{"key": "some-value"}
	}
	resource["inputs"], tree.Map(resource, "outputs")["__inputs"] = inputs, tree.CloneObject(inputs)
	recording{Objects: objects}.annotate(resource, plan.LastApplied, s.json(inputs))
}

// annotate gives a resource's object an annotation as the client-side manager, in state and in the cluster.
func (r recording) annotate(resource tree.Object, name string, value any) {
	outputs := tree.Map(resource, "outputs")
	for _, object := range append(r.Objects[:len(r.Objects):len(r.Objects)], outputs) {
		if value == nil || tree.Get(object, "metadata", "uid") != tree.Get(outputs, "metadata", "uid") {
			continue
		}
		tree.Fields("metadata", "annotations", name).Set(object, value)
		for _, entry := range tree.List(object, "metadata", "managedFields") {
			if tree.String(entry, "manager") == "pulumi-kubernetes" {
				tree.Fields("fieldsV1", "f:metadata", "f:annotations", "f:"+name).Set(entry, tree.Object{})
			}
		}
	}
}

func (s *stack) forgetReceipts() {
	state := s.parse(s.pulumi("stack export"))
	for _, resource := range tree.List(state, "deployment", "resources") {
		delete(tree.Map(resource, "outputs"), "__plumbline")
	}
	s.pulumi("stack import --file " + s.write("state.json", s.json(state)))
}

func TestOfficialStateDoesNotTakeOverAnotherCluster(t *testing.T) {
	s := newStack(t)
	s.declare(configMap("settings", "database: staging"))
	s.up()
	s.forgetReceipts()
	other := s.on(secondCluster(t))
	other.kubectl("create namespace $NS")
	other.create(configMap("settings", "database: production"))
	s.says(other.up(), "another object has its name")
	s.settled()
	other.has("cm/settings", "data.database", "production")
}
