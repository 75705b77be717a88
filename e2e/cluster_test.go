package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/plumbline-dev/plumbline/e2e/testbed"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// tryKubectl runs in the test's namespace. line is split at spaces; rest is passed as it is.
func (s *stack) tryKubectl(stdin, line string, rest ...string) (string, error) {
	args := strings.Fields(s.expand("--namespace=$NS " + line))
	for _, arg := range rest {
		args = append(args, s.expand(arg))
	}
	command := s.cluster.Kubectl(s.t.Context(), args...)
	var stderr strings.Builder
	command.Stdin, command.Stderr = strings.NewReader(s.expand(stdin)), &stderr
	out, err := command.Output()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", line, err, &stderr)
	}
	return string(out), err
}

func (s *stack) kubectl(line string, rest ...string) string {
	s.t.Helper()
	return s.pipe("", line, rest...)
}

// pipe is kubectl with standard input.
func (s *stack) pipe(stdin, line string, rest ...string) string {
	s.t.Helper()
	out, err := s.tryKubectl(stdin, line, rest...)
	require.NoError(s.t, err)
	return out
}

// yamlStream begins with a marker, or kubectl would take flow style for JSON.
func yamlStream(documents ...string) string { return "---\n" + strings.Join(documents, "\n---\n") }

// create makes objects with kubectl.
func (s *stack) create(manifests ...string) {
	s.t.Helper()
	s.pipe(yamlStream(manifests...), "create -f -")
}

// patch makes a JSON patch, written as YAML.
func (s *stack) patch(target, operations string) {
	s.t.Helper()
	s.kubectl("patch --type=json "+target+" -p", s.json(s.parse("ops: " + operations)["ops"]))
}

// get returns a live object, or nil.
func (s *stack) get(object string) tree.Object {
	s.t.Helper()
	return s.parse(s.kubectl("get --ignore-not-found --show-managed-fields -o json " + object))
}

// field returns the live values at JSONPaths, which are joined by " + " and lack the braces and the first dot.
func (s *stack) field(object, paths string) string {
	s.t.Helper()
	return strings.TrimSpace(s.kubectl("get --show-managed-fields "+object, "-o=jsonpath={."+strings.ReplaceAll(paths, " + ", "} {.")+"}"))
}

func (s *stack) has(object, path, want string) {
	s.t.Helper()
	require.Equal(s.t, s.expand(want), s.field(object, path), "%s %s", object, path)
}

func (s *stack) uid(object string) string { return s.field(object, "metadata.uid") }

// eventually waits for something that the control plane does in its own time.
func (s *stack) eventually(what string, holds func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(200 * time.Millisecond) {
		require.True(s.t, time.Now().Before(deadline), "waited in vain: %s", what)
	}
}

// grant gives the limited user rights in the test's namespace.
func (s *stack) grant(verbs, resources string) {
	name := strings.ReplaceAll(verbs+"-"+resources, ",", "-")
	s.kubectl("create role " + name + " --verb=" + verbs + " --resource=" + resources)
	s.kubectl("create rolebinding " + name + " --role=" + name + " --user=limited")
	s.eventually("the role takes effect", func() bool {
		verb, _, _ := strings.Cut(verbs, ",")
		resource, _, _ := strings.Cut(resources, ",")
		_, err := s.tryKubectl("", "auth can-i --as=limited "+verb+" "+resource)
		return err == nil
	})
}

// deny makes admission refuse creates in the test's namespace for which the CEL expression is false.
// probe is a manifest that it refuses. It returns the way to lift the policy.
func (s *stack) deny(resource, expression, reason, probe string) (lift func()) {
	s.create(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: $NS}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}
    resourceRules: [{apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE], resources: [`+resource+`]}]
  validations: [{expression: "`+expression+`", reason: `+reason+`, messageExpression: "'denied by the test'"}]`, `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: $NS}
spec: {policyName: $NS, validationActions: [Deny]}`)
	denied := func() bool {
		_, err := s.tryKubectl(probe, "create -f -")
		if err == nil {
			s.pipe(probe, "delete -f -")
		}
		return err != nil && strings.Contains(err.Error(), "denied by the test")
	}
	s.eventually("the policy takes effect", denied)
	return func() {
		s.kubectl("delete validatingadmissionpolicybinding $NS")
		s.eventually("the policy is lifted", func() bool { return !denied() })
	}
}

// request is an entry of the audit log.
type request struct {
	Verb, RequestURI, UserAgent string
	User                        struct{ Username testbed.User }
	ObjectRef                   struct{ Namespace, Resource, Name string }
}

func (r request) writes() bool {
	return r.Verb != "get" && r.Verb != "list" && r.Verb != "watch" && !strings.Contains(r.RequestURI, "dryRun=All")
}

// requests returns what the plugin asks about the test's namespace while do runs.
func (s *stack) requests(do func()) []request {
	log, err := os.Open(bed.AuditLog)
	require.NoError(s.t, err)
	defer log.Close()
	_, err = log.Seek(0, 2)
	require.NoError(s.t, err)
	do()
	var found []request
	for lines := bufio.NewScanner(log); lines.Scan(); {
		var r request
		if json.Unmarshal(lines.Bytes(), &r) == nil && r.ObjectRef.Namespace == s.namespace && strings.HasPrefix(r.UserAgent, "pulumi-kubernetes/") {
			found = append(found, r)
		}
	}
	return found
}

// deployment is a Deployment with one container, whose further fields are in flow style.
func deployment(name, container string) string {
	return `
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ` + name + `
spec:
  replicas: 1
  selector: {matchLabels: {app: ` + name + `}}
  template:
    metadata: {labels: {app: ` + name + `}}
    spec:
      containers: [{name: web, ` + container + `}]`
}

const image = "spec.template.spec.containers[0].image"

// object is a manifest in flow style.
func object(apiVersion, kind, name, rest string) string {
	return "{apiVersion: " + apiVersion + ", kind: " + kind + ", metadata: {name: " + name + "}, " + rest + "}"
}

func configMap(name, data string) string { return object("v1", "ConfigMap", name, "data: {"+data+"}") }

func service(name, spec string) string { return object("v1", "Service", name, "spec: {"+spec+"}") }

func job(name, spec string) string {
	return object("batch/v1", "Job", name, "spec: {"+spec+", template: {spec: {restartPolicy: Never, containers: [{name: work, image: 'work:1'}]}}}")
}

// withOptions adds resource options to a manifest in block style.
func withOptions(manifest, options string) string {
	return manifest + "\npulumi: {options: {" + options + "}}"
}
