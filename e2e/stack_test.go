package e2e

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/plumbline-dev/plumbline/e2e/testbed"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// stack is a Pulumi stack with a namespace of its own. Its methods fail the test on any surprise.
type stack struct {
	t         *testing.T
	dir       string
	namespace string
	cluster   *testbed.ControlPlane
	// node runs the program through the Node SDK instead of Pulumi YAML.
	node bool
	env  []string

	// project has further keys for Pulumi.yaml.
	project tree.Object
	config  map[string]any
	program string
	// transcript collects everything that Pulumi has printed.
	transcript *bytes.Buffer
	// lastPaths are those in the diffs of the last preview.
	lastPaths []string
}

const (
	serverSide = true
	clientSide = false
)

// inBothModes runs a test twice, in parallel.
func inBothModes(t *testing.T, test func(t *testing.T, s *stack)) {
	t.Parallel()
	for name, mode := range map[string]bool{"server-side": serverSide, "client-side": clientSide} {
		t.Run(name, func(t *testing.T) {
			s := newStack(t)
			s.setMode(mode)
			test(t, s)
		})
	}
}

// newStack makes the test a parallel one.
func newStack(t *testing.T) *stack {
	t.Parallel()
	return anotherStack(t)
}

func anotherStack(t *testing.T) *stack {
	s := &stack{t: t, dir: t.TempDir(), namespace: randomName(), cluster: bed.ControlPlane, transcript: &bytes.Buffer{}}
	s.config = map[string]any{"kubernetes:namespace": s.namespace}
	s.env = []string{"PULUMI_K8S_SKIP_AWAIT=true"}
	// Pods need the account, which a controller would add only in its own time.
	s.pipe(yamlStream(object("v1", "Namespace", "$NS", ""), object("v1", "ServiceAccount", "default", "")), "apply --server-side -f -")
	s.write("Pulumi.yaml", "name: test\nruntime: yaml\n")
	s.pulumi("stack init dev")
	return s
}

func randomName() string { return "t" + strings.ToLower(rand.Text()[:8]) }

func (s *stack) write(name, content string) string {
	path := filepath.Join(s.dir, name)
	require.NoError(s.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(s.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (s *stack) read(path string) string {
	content, err := os.ReadFile(path)
	require.NoError(s.t, err)
	return string(content)
}

func (s *stack) expand(text string) string { return strings.ReplaceAll(text, "$NS", s.namespace) }

func (s *stack) setMode(mode bool) { s.set("enableServerSideApply", mode) }

// set configures the default provider.
func (s *stack) set(key string, value any) { s.config["kubernetes:"+key] = value }

// with returns a view of the stack whose commands have these further environment variables.
func (s *stack) with(env ...string) *stack {
	view := *s
	view.env = slices.Concat(s.env, env)
	return &view
}

func (s *stack) as(user testbed.User) *stack { return s.with("KUBECONFIG=" + bed.Kubeconfig(user)) }

// declare sets the program: Kubernetes manifests, in which $NS is the test's namespace. A manifest's
// key "pulumi" may hold the resource's name (else the object's), type, options and get.
func (s *stack) declare(manifests ...string) { s.program = strings.Join(manifests, "\n---\n") }

// edit replaces text in the program, in pairs of old and new.
func (s *stack) edit(pairs ...string) {
	s.t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		require.Contains(s.t, s.program, pair[0])
		s.program = strings.ReplaceAll(s.program, pair[0], pair[1])
	}
}

func (s *stack) parse(text string) tree.Object {
	var object tree.Object
	require.NoError(s.t, yaml.UnmarshalStrict([]byte(s.expand(text)), &object), text)
	return object
}

func (s *stack) json(value any) string {
	text, err := json.Marshal(value)
	require.NoError(s.t, err)
	return string(text)
}

func (s *stack) save() {
	list, byName := []tree.Object{}, tree.Object{}
	for _, text := range strings.Split(s.program, "\n---\n") {
		object := s.parse(text)
		if object == nil {
			continue
		}
		module := tree.String(object, "apiVersion")
		if module == "v1" {
			module = "core/v1"
		}
		resource := tree.Object{"name": tree.String(object, "metadata", "name"), "type": "kubernetes:" + module + ":" + tree.String(object, "kind")}
		maps.Copy(resource, tree.Map(object, "pulumi"))
		delete(object, "pulumi")
		if resource["get"] == nil || s.node {
			resource["properties"] = object
		}
		list, byName[tree.String(resource, "name")] = append(list, resource), resource
	}
	s.write("program.json", s.json(list))
	project := tree.Object{"name": "test", "runtime": "yaml"}
	maps.Copy(project, s.project)
	if !s.node {
		project["resources"] = byName
	}
	s.write("Pulumi.yaml", s.json(project))

	if text, err := os.ReadFile(filepath.Join(s.dir, "Pulumi.dev.yaml")); err == nil {
		settings := s.parse(string(text))
		settings["config"] = s.config
		s.write("Pulumi.dev.yaml", s.json(settings))
	}
}

func (s *stack) command(program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(s.t.Context(), program, args...)
	command.Dir = s.dir
	command.Env = slices.Concat(bed.Env(s.dir, testbed.Admin), []string{"NODE_PATH=" + nodeModules, "NODE_COMPILE_CACHE=" + bed.Dir}, s.env)
	return command
}

func (s *stack) testdata(name string) string {
	return filepath.Join(toolbox.Root, "e2e", "testdata", name)
}

func (s *stack) pulumiCommand(line string) *exec.Cmd {
	s.save()
	args := append(strings.Fields(s.expand(line)), "--non-interactive", "--color=never")
	if s.node && (args[0] == "up" || args[0] == "preview") {
		return s.command("node", append([]string{toolbox.InlineHost(), bed.Programs["pulumi"]}, args...)...)
	}
	return s.command(bed.Programs["pulumi"], args...)
}

// try returns standard output, and both outputs together.
func (s *stack) try(line string) (stdout, all string, err error) {
	command := s.pulumiCommand(line)
	var out, errOut bytes.Buffer
	command.Stdout, command.Stderr = &out, &errOut
	err = command.Run()
	all = out.String() + errOut.String()
	s.transcript.WriteString(all)
	return out.String(), all, err
}

func (s *stack) pulumi(line string) string {
	s.t.Helper()
	stdout, all, err := s.try(line)
	require.NoError(s.t, err, "pulumi %s:\n%s", line, all)
	return stdout
}

// fails runs a command that must fail and print each of the texts.
func (s *stack) fails(line string, texts ...string) string {
	s.t.Helper()
	_, all, err := s.try(line)
	require.Error(s.t, err, "pulumi %s:\n%s", line, all)
	s.says(all, texts...)
	return all
}

func (s *stack) says(output string, texts ...string) {
	s.t.Helper()
	for _, text := range texts {
		if !strings.Contains(output, s.expand(text)) {
			s.t.Fatalf("the output lacks %q:\n%s", s.expand(text), output)
		}
	}
}

const (
	up      = "up --yes --skip-preview"
	refresh = "refresh --yes --skip-preview"
	destroy = "destroy --yes --skip-preview"
)

func (s *stack) up() string {
	s.t.Helper()
	return s.pulumi(up)
}

// ops maps the names of the resources that change to what happens to them.
type ops map[string]string

// plans runs a preview that must plan exactly want, and returns its messages.
func (s *stack) plans(want ops, flags ...string) string {
	s.t.Helper()
	got, messages := s.preview(flags...)
	require.Equal(s.t, want, got, "%s\n%s", messages, s.lastPaths)
	return messages
}

// preview returns what is planned, and the messages.
func (s *stack) preview(flags ...string) (ops, string) {
	s.t.Helper()
	var preview struct {
		Steps []struct {
			Op, URN      string
			DetailedDiff map[string]any
		}
		Diagnostics []struct{ Message string }
	}
	stdout, all, err := s.try("preview --json " + strings.Join(flags, " "))
	require.NoError(s.t, json.Unmarshal([]byte(stdout), &preview), all)
	got, messages, paths := ops{}, "", []string{}
	for _, step := range preview.Steps {
		isStep := step.Op != "same" && step.Op != "refresh" && step.Op != "read" && !strings.Contains(step.Op, "-replace")
		if isStep && strings.Contains(step.URN, "::kubernetes:") {
			got[step.URN[strings.LastIndex(step.URN, "::")+2:]] = step.Op
			paths = append(paths, tree.Keys(step.DetailedDiff)...)
		}
	}
	for _, diagnostic := range preview.Diagnostics {
		messages += diagnostic.Message
	}
	require.NoError(s.t, err, messages)
	s.lastPaths = paths
	return got, messages
}

// settled checks that a preview plans nothing and reports no drift.
func (s *stack) settled() {
	s.t.Helper()
	require.NotContains(s.t, s.plans(ops{}), "drift")
}

// clean is settled for the admin and the reader, before and after a refresh.
func (s *stack) clean() {
	s.t.Helper()
	s.settled()
	s.as(testbed.Reader).settled()
	s.pulumi(refresh)
	s.settled()
	s.as(testbed.Reader).settled()
}

// stateFile is where the file backend keeps the stack.
func (s *stack) stateFile() string {
	return filepath.Join(s.dir, ".pulumi", "stacks", "test", "dev.json")
}

// resources returns the entries in the state, with their secrets encrypted.
func (s *stack) resources() []any {
	var state tree.Object
	require.NoError(s.t, json.Unmarshal([]byte(s.read(s.stateFile())), &state))
	return tree.List(state, "checkpoint", "latest", "resources")
}

// stored returns a resource's entry, or nil.
func (s *stack) stored(name string) tree.Object {
	for _, resource := range s.resources() {
		if strings.HasSuffix(tree.String(resource, "urn"), "::"+name) {
			return tree.Map(resource)
		}
	}
	return nil
}

// files maps the paths under a folder to their content.
func (s *stack) files(folder string) map[string]string {
	found := map[string]string{}
	require.NoError(s.t, filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
		// Another test's plugin may rename a file in the shared cache.
		if content, err := os.ReadFile(path); err == nil {
			found[path] = string(content)
		}
		return err
	}))
	return found
}
