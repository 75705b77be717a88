//go:build compat

package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

	"github.com/plumbline-dev/plumbline/e2e/testbed"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

var record = flag.Bool("record", false, "rewrite the fixtures of the official provider's state")

// official returns a view of the stack that runs the official provider.
func (s *stack) official() *stack {
	env, _, err := bed.Peer(s.t.Context(), toolbox)
	require.NoError(s.t, err)
	return s.with(append(env, "PULUMI_STACK=dev")...)
}

// identities are the UIDs in state, which the cluster must still have after a refresh.
func (s *stack) identities() map[string]string {
	uids := map[string]string{}
	for _, resource := range s.resources() {
		if uid := tree.String(resource, "outputs", "metadata", "uid"); uid != "" {
			uids[tree.String(resource, "urn")] = uid
		}
	}
	return uids
}

func TestCompatRoundTrip(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s = s.waits()
		s.node = true
		s.declare(s.read(s.testdata("kinds.yaml")),
			strings.Replace(widgetCRD, "example.com}", "example.com, labels: {round: round-0}}", 1)+"\npulumi: {name: crd}",
			withOptions(widget("size: 1, colour: round-0, rules: [{host: a}]"), `dependsOn: ["${crd}"]`))
		if s.config["kubernetes:enableServerSideApply"] == serverSide { // the official provider has no Patch otherwise
			s.declare(s.program, patchOf("v1", "ServiceAccount", "default, labels: {patched: round-0}", "automountServiceAccountToken: false"))
		}
		s.official().up()
		uids, all, kinds := s.identities(), ops{}, map[string]bool{}
		for urn := range uids {
			parts := strings.Split(urn, "::")
			all[parts[3]], kinds[strings.TrimSuffix(parts[2], "Patch")] = "update", true
		}
		require.GreaterOrEqual(t, len(kinds), 25)
		update := func(provider func() *stack, round int) {
			s.edit(fmt.Sprint("round-", round-1), fmt.Sprint("round-", round))
			provider().plans(all)
			provider().up()
			s.has("deploy/web", image, fmt.Sprint("web:round-", round))
			require.Equal(t, uids, s.identities())
		}
		ours := func() *stack { return s }

		s.settled()
		s.as(testbed.Reader).settled()
		update(ours, 1)
		s.settled()
		s.official().plans(ops{})
		update(s.official, 2)
		s.official().plans(ops{})
		s.clean()
		require.Equal(t, uids, s.identities())
		s.official().plans(ops{})
		s.official().pulumi(destroy)

		// The other way in: objects that we made.
		s.up()
		uids = s.identities()
		s.official().plans(ops{})
		update(s.official, 3)
		s.settled()
		s.pulumi(destroy)
		t.Logf("%d objects of %d kinds made the round trip", len(uids), len(kinds))
	})
}

func TestCompatComposites(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s = s.waits()
		s.node = true
		write := func(round string) {
			labelled := func(name string) string { return configMap(name+", labels: {round: "+round+"}", "a: b") }
			s.manifests("file.yaml", labelled("file"), object("v1", "Namespace", "$NS-more", ""), labelled("inner, namespace: $NS-more"))
			s.manifests("group.yaml", strings.Replace(widget("size: 1"), "{name: w}", "{name: w, labels: {round: "+round+"}}", 1), widgetCRD)
			s.manifests("old.yaml", labelled("old-file"))
			for _, name := range []string{"directory", "old-directory"} {
				s.manifests(name+"/all.yaml", labelled(name))
				s.write(name+"/kustomization.yaml", "resources: [all.yaml]\n")
			}
			s.chart("app", "web.yaml", deployment(`"{{ .Release.Name }}"`, `image: "web:{{ .Values.round }}", args: ["{{ .Values.big }}"]`),
				"token.yaml", object("v1", "Secret", `"{{ .Release.Name }}"`, "stringData: {key: some-value}"))
			values := "values: {big: 10000000, round: " + round + "}"
			s.declare(
				composite("yaml/v2:ConfigFile", "file", "file: file.yaml", ""), composite("yaml/v2:ConfigGroup", "group", "files: [group.yaml]", ""),
				composite("kustomize/v2:Directory", "directory", "directory: directory", ""), composite("helm.sh/v4:Chart", "chart", "chart: ./app, "+values, ""),
				composite("helm.sh/v3:Release", "release", "name: release, chart: ./app, "+values, ""),
				composite("yaml:ConfigFile", "old-file", "file: old.yaml", ""), composite("kustomize:Directory", "old-directory", "directory: old-directory", ""),
				composite("helm.sh/v3:Chart", "old-chart", "path: app, namespace: $NS, "+values, ""))
		}
		all := s.each("update", "file:$NS/file", "file:$NS-more/inner", "group:$NS/w", "directory:$NS/directory", "chart:$NS/chart", "release",
			"old-file", "old-directory", "old-chart", "$NS/old-chart")
		live := func() string { return s.field("cm,deploy", "items[*].metadata.uid") }
		write("a")
		s.official().up()
		uids, objects := s.identities(), live()
		s.settled()
		write("b")
		s.plans(all)
		s.up()
		s.settled()
		s.official().plans(ops{})
		write("c")
		s.official().plans(all)
		s.official().up()
		s.clean()
		s.has("deploy", "items[*]."+image, "web:c web:c web:c")
		require.Equal(t, uids, s.identities())
		require.Equal(t, objects, live())
		require.Equal(t, "superseded superseded deployed", s.revisions("release"))
		s.official().pulumi(destroy)
	})
}

func TestCompatRendersTheSameFiles(t *testing.T) {
	s := newStack(t)
	s.node = true
	s.set("renderYamlToDirectory", filepath.Join(s.dir, "out"))
	s.declare(s.read(s.testdata("kinds.yaml")), widgetCRD+"\npulumi: {name: crd}", widget("size: 1"))
	s.official().up()
	theirs := s.files(filepath.Join(s.dir, "out"))
	s.settled()
	s.edit("round-0", "round-1")
	s.up()
	s.official().plans(ops{})
	ours := s.files(filepath.Join(s.dir, "out"))
	require.Len(t, ours, len(theirs))
	for path := range theirs {
		require.Contains(t, ours[path], "kind:", path)
	}
}

// A program may use any name that the official schema has, so each that ours lacks must be accounted for.
func TestCompatSchemas(t *testing.T) {
	s := newStack(t)
	_, peer, err := bed.Peer(t.Context(), toolbox)
	require.NoError(t, err)
	theirs, ours := s.official().schemaNames(peer), s.schemaNames(bed.Plugin())
	missing, extra := namesOnlyIn(theirs, ours), namesOnlyIn(ours, theirs)
	t.Logf("the official schema has %d names, ours %d\nonly in the official one (%d):\n%s\nonly in ours (%d):\n%s",
		len(theirs), len(ours), len(missing), strings.Join(missing, "\n"), len(extra), strings.Join(extra, "\n"))
	known := slices.DeleteFunc(strings.Split(s.read(s.testdata("schema-gaps.txt")), "\n"), func(line string) bool { return line == "" || line[0] == '#' })
	require.ElementsMatch(t, known, missing)
}

// schemaNames returns each token, and "token property" for each of its properties. It leaves out
// the types that no resource leads to.
func (s *stack) schemaNames(plugin string) map[string]bool {
	response, err := s.dial(plugin).GetSchema(s.t.Context(), &rpc.GetSchemaRequest{}, grpc.MaxCallRecvMsgSize(100<<20))
	require.NoError(s.t, err)
	var schema tree.Object
	require.NoError(s.t, json.Unmarshal([]byte(response.GetSchema()), &schema))
	schema["providers"] = tree.Object{"provider": schema["provider"]}
	names := map[string]bool{}
	var visit func(section, token string)
	visit = func(section, token string) {
		name, entry := section+"/"+strings.TrimPrefix(token, "kubernetes:"), tree.Map(schema, section+"s", token)
		if names[name] {
			return
		}
		names[name] = true
		for _, property := range tree.Keys(tree.Map(entry, "properties"), tree.Map(entry, "inputProperties")) {
			names[name+" "+property] = true
		}
		tree.Leaves(entry, nil, func(_ tree.Path, leaf any) {
			if referred, isReference := strings.CutPrefix(fmt.Sprint(leaf), "#/types/"); isReference {
				visit("type", referred)
			}
		})
	}
	visit("provider", "provider")
	for token := range tree.Map(schema, "resources") {
		visit("resource", token)
	}
	return names
}

// namesOnlyIn does not list the properties of a token that b lacks altogether.
func namesOnlyIn(a, b map[string]bool) []string {
	var only []string
	for name := range a {
		if token, _, isProperty := strings.Cut(name, " "); !b[name] && (!isProperty || b[token]) {
			only = append(only, name)
		}
	}
	slices.Sort(only)
	return only
}

// Each story is told afresh with the official provider, and checked as its recording is in the default tests.
func TestCompatStories(t *testing.T) {
	t.Parallel()
	for name, story := range officialStories {
		t.Run(name, func(t *testing.T) {
			s := newStack(t)
			s.setMode(story.mode)
			s.declare(story.program()...)
			s.official().up()
			if story.happen != nil {
				story.happen(s.official())
			}
			if *record {
				require.NoError(t, os.WriteFile(s.recordingFile(name), s.recording(), 0o644))
			}
			story.check(s)
		})
	}
}

// A released format's fixture is never rewritten: this records one only where there is none.
func TestCompatOurOwnFormatIsRecorded(t *testing.T) {
	s := newStack(t)
	s.declare(officialStories["server-side"].program()...)
	s.up()
	file := s.recordingFile(fmt.Sprint("plumbline-format-", tree.Get(s.stored("web"), "outputs", "__plumbline", "format")))
	if _, err := os.Stat(file); err != nil && *record {
		require.NoError(t, os.WriteFile(file, s.recording(), 0o644))
	}
	require.FileExists(t, file)
}

func (s *stack) recording() []byte {
	resources := tree.List(s.parse(s.pulumi("stack export --show-secrets")), "deployment", "resources")
	for _, resource := range resources {
		for _, key := range []string{"sourcePosition", "stackTrace", "created", "modified"} {
			delete(tree.Map(resource), key)
		}
	}
	objects := tree.List(s.get("cm,secret,svc,deploy,sa --field-selector=metadata.name!=default"), "items")
	lines := func(items []any) string {
		var texts []string
		for _, item := range items {
			texts = append(texts, strings.ReplaceAll(s.json(item), s.namespace, "$NS"))
		}
		return "[\n" + strings.Join(texts, ",\n") + "\n]"
	}
	return []byte(`{"resources": ` + lines(resources) + `, "objects": ` + lines(objects) + "}\n")
}
