package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/plumbline-dev/plumbline/e2e/testbed"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// composite declares a resource that is made of objects. inputs and options are in flow style.
func composite(token, name, inputs, options string) string {
	return `{` + inputs + `, pulumi: {name: ` + name + `, type: "kubernetes:` + token + `", options: {` + options + `}}}`
}

// manifests writes documents to a file in the project.
func (s *stack) manifests(name string, documents ...string) {
	s.write(name, s.expand(yamlStream(documents...)+"\n"))
}

// each is a plan with one operation for all the resources.
func (s *stack) each(op string, names ...string) ops {
	planned := ops{}
	for _, name := range names {
		planned[s.expand(name)] = op
	}
	return planned
}

func (s *stack) child(kind, name string) tree.Object {
	s.t.Helper()
	for _, resource := range s.resources() {
		if strings.HasSuffix(tree.String(resource, "urn"), s.expand(":"+kind+"::"+name)) {
			return tree.Map(resource)
		}
	}
	s.t.Fatalf("there is no %s %s in state", kind, name)
	return nil
}

func TestACRDAndItsResourceGoInOneGroup(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s.manifests("all.yaml", widget("size: 1"), widgetCRD)
		s.declare(composite("yaml/v2:ConfigGroup", "g", "files: ['*l.yaml']", ""))
		s.plans(s.each("create", "g", "g:$NS/w", "g:"+widgets))
		s.up()
		s.manifests("all.yaml", widget("size: 1, weight: 5"), strings.Replace(widgetCRD, "size: {type", "weight: {type: integer}\n                size: {type", 1))
		s.plans(s.each("update", "g:$NS/w", "g:"+widgets))
		s.up()
		s.has(widgets+"/w", "spec.weight", "5")
		s.as(testbed.Reader).settled()
		s.pulumi(destroy)
		require.Nil(t, s.get("crd/"+widgets))
	})
}

func TestChildrenHaveTheOfficialNamesOrderAndOptions(t *testing.T) {
	for host, node := range map[string]bool{"yaml": false, "node": true} {
		t.Run(host, func(t *testing.T) {
			s := newStack(t)
			s.node = node
			s.manifests("app.yaml", configMap("second, annotations: {config.kubernetes.io/depends-on: /namespaces/$NS-more/ConfigMap/first}", "a: b"),
				configMap("first, namespace: $NS-more", "a: b"), object("v1", "Namespace", "$NS-more", ""))
			server := httptest.NewServer(http.FileServer(http.Dir(s.dir)))
			defer server.Close()
			s.declare(s.provider("p", tree.Object{"namespace": "$NS"}), configMap("base", "a: b"),
				composite("yaml/v2:ConfigFile", "app", "file: "+server.URL+"/app.yaml, skipAwait: true", `provider: "${p}", protect: true, dependsOn: ["${base}"]`),
				composite("yaml/v2:ConfigGroup", "bare", `resourcePrefix: "", yaml: {"fn::secret": "`+configMap("inline", "key: first-hush")+`"},
					objs: [`+configMap("literal", `key: {"fn::secret": second-hush}`)+`]`, ""))
			s.up()
			first, second := s.child("ConfigMap", "app:$NS-more/first"), s.child("ConfigMap", "app:$NS/second")
			require.Equal(t, s.expand("urn:pulumi:dev::test::kubernetes:yaml/v2:ConfigFile$kubernetes:core/v1:ConfigMap::app:$NS/second"), second["urn"])
			require.ElementsMatch(t, []any{first["urn"], s.urn("base")}, second["dependencies"])
			require.Contains(t, first["dependencies"], s.child("Namespace", "app:$NS-more")["urn"])
			require.Equal(t, true, second["protect"])
			require.Contains(t, second["provider"], s.urn("p"))
			require.Len(t, tree.List(s.stored("app"), "outputs", "resources"), 3)
			s.has("cm/second", `metadata.annotations.pulumi\.com/skipAwait`, "true")
			s.child("ConfigMap", "$NS/inline")

			s.kubectl(`patch cm/literal -p {"data":{"key":"third-hush"}}`)
			s.plans(s.each("update", "$NS/literal"))
			s.keeps("first-hush", "second-hush", "third-hush")
		})
	}
}

func TestAnUnknownInputIsNotSilentlyADelete(t *testing.T) {
	s := newStack(t)
	s.declare(service("front", "ports: [{port: 80}]"),
		composite("yaml/v2:ConfigGroup", "text", `yaml: "`+configMap("a", "ip: '${front.spec.clusterIP}'")+`"`, ""))
	s.up()
	s.kubectl("delete svc/front")
	_, messages := s.preview()
	s.says(messages, "its input yaml is not known yet", "are only unknown")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	s := newStack(t)
	document := func(name string) string { return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n" }
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(document("a")+"---\n"+document("b"), "\n", "\r\n"))
	require.NoError(t, err)
	s.write("in/wide.yaml", wide)
	s.write("in/ended.yaml", document("c")+"...\n"+document("d"))
	s.write("in/array.json", s.json([]any{s.parse(document("e")), tree.Object{"apiVersion": "v1", "kind": "List", "items": []any{s.parse(document("f"))}}}))
	s.declare(composite("yaml/v2:ConfigGroup", "g", "files: [in/*]", ""))
	s.plans(s.each("create", "g", "g:$NS/a", "g:$NS/b", "g:$NS/c", "g:$NS/d", "g:$NS/e", "g:$NS/f"))

	for mistake, want := range map[string]string{
		"data:\n\tkey: a":                "in/bad.yaml:6: this line is indented with a tab",
		"data:\n  key: on":               "in/bad.yaml:6: ConfigMap $NS/g: data.key must be a string, not a boolean; put it in quotes",
		"data:\n  key: 1.10":             "in/bad.yaml:6: ConfigMap $NS/g: data.key must be a string, not a number",
		"data:\n  key: a\n  key: b":      `in/bad.yaml:7: the key "key" is also on line 6`,
		"data:\n  key: 9007199254740993": `in/bad.yaml:6: the number at "key" is too large`,
	} {
		s.write("in/bad.yaml", document("g")+mistake+"\n")
		s.fails("preview", want)
	}
}

func TestKustomizationsBuiltAtOnceEqualKubectls(t *testing.T) {
	s := newStack(t)
	var program []string
	for _, name := range []string{"a", "b"} {
		s.manifests(name+"/web.yaml", deployment("web", "image: 'web:1', envFrom: [{configMapRef: {name: settings}}]"))
		s.write(name+"/kustomization.yaml", "resources: [web.yaml]\nnamePrefix: "+name+"-\nimages: [{name: web, newTag: "+name+"}]\n"+
			"configMapGenerator: [{name: settings, literals: [key="+name+"]}]\n")
		program = append(program, composite("kustomize/v2:Directory", name, "directory: "+name, ""))
	}
	s.declare(program...)
	s.up()
	for _, name := range []string{"a", "b"} {
		for text := range strings.SplitSeq(s.kubectl("kustomize "+filepath.Join(s.dir, name)), "---\n") {
			want := s.parse(text)
			tree.Map(want, "metadata")["namespace"] = s.namespace
			require.Equal(t, want, s.child(tree.String(want, "kind"), name+":$NS/"+tree.String(want, "metadata", "name"))["inputs"])
		}
	}
}

func TestAKustomizationInGit(t *testing.T) {
	s := newStack(t)
	s.write("repo/app/kustomization.yaml", "configMapGenerator: [{name: settings, literals: [a=b], options: {disableNameSuffixHash: true}}]\n")
	git := exec.CommandContext(t.Context(), "sh", "-c", "git init -q . && git add . && git -c user.name=test -c user.email=test@example.com commit -qm test")
	git.Dir = filepath.Join(s.dir, "repo")
	require.NoError(t, git.Run())
	s.declare(composite("kustomize/v2:Directory", "k", "directory: 'file://"+git.Dir+"//app'", ""))
	s.plans(s.each("create", "k", "k:$NS/settings"))
}

func TestTheOlderComponentsOfTheNodeSDK(t *testing.T) {
	s := newStack(t)
	s.node = true
	s.manifests("app.yaml", configMap("from-file", "a: b"), "{note: no object}", "{apiVersion: v1, kind: List, items: ["+configMap("from-list", "a: b")+"]}")
	s.write("k/kustomization.yaml", "configMapGenerator: [{name: generated, literals: [a=b], options: {disableNameSuffixHash: true}}]\n")
	s.chart("app", "settings.yaml", configMap("templated", `a: "{{ .Values.a }} {{ .Capabilities.APIVersions.Has "extra/v1" }}"`),
		"hook.yaml", configMap("hook, annotations: {helm.sh/hook: pre-install}", ""), "test.yaml", configMap("test, annotations: {helm.sh/hook: test}", ""))
	s.declare(composite("yaml:ConfigFile", "file", "file: app.yaml", ""), composite("kustomize:Directory", "k", "directory: k", ""),
		composite("helm.sh/v3:Chart", "chart", "path: app, namespace: $NS, values: {a: b}, apiVersions: [extra/v1]", ""))
	s.says(s.up(), "the YAML:4: this document has no apiVersion", "ConfigMap $NS/hook is a Helm hook (pre-install)")
	s.has("cm", "items[*].metadata.name", "from-file from-list generated hook templated")
	s.has("cm/templated", "data.a", "b true")
	s.settled()
}

func TestTheExamplesDeploy(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{"manifests": "service/web", "kustomize": "configmap/production-settings-", "helm": "configmap/blue\nconfigmap/green"} {
		t.Run(name, func(t *testing.T) {
			s := newStack(t).waits()
			project := filepath.Join(s.dir, "example")
			require.NoError(t, os.CopyFS(project, os.DirFS(filepath.Join(toolbox.Root, "examples", name))))
			for _, line := range []string{"stack init dev", "config set kubernetes:namespace $NS", up, "preview --expect-no-changes"} {
				s.pulumi(line + " --cwd " + project)
			}
			s.says(s.kubectl("get cm,svc -o name"), want)
		})
	}
}
