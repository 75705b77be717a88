package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/plumbline-dev/plumbline/e2e/testbed"
)

// widgetCRD serves Widget in a group of the test's own, as v1beta1 and v1.
const widgetCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.$NS.example.com}
spec:
  group: $NS.example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      schema: &schema
        openAPIV3Schema:
          type: object
          properties:
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
            spec:
              type: object
              properties:
                size: {type: integer, minimum: 1}
                colour: {type: string, default: grey}
                zone: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}
                rules: {type: array, items: {type: object, properties: {host: {type: string}, port: {type: integer, default: 80}}}}
    - {name: v1beta1, served: true, storage: false, schema: *schema}`

const widgets = "widgets.$NS.example.com"

func widget(spec string) string {
	return "apiVersion: $NS.example.com/v1\nkind: Widget\nmetadata: {name: w}\nspec: {" + spec + "}"
}

// installWidgets makes the CRD outside the stack, and switches to Node: YAML programs cannot declare custom resources.
func (s *stack) installWidgets() {
	s.node = true
	s.create(widgetCRD)
	s.eventually("the CRD's schema is published", func() bool {
		_, err := s.tryKubectl("", "get --raw /openapi/v3/apis/$NS.example.com/v1")
		return err == nil
	})
}

func TestACRDAndItsResourceGoInOneRun(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s.node = true
		s.declare(widgetCRD+"\npulumi: {name: crd}", withOptions(widget("size: 1, rules: [{host: a}]"), `dependsOn: ["${crd}"]`))
		s.plans(ops{"crd": "create", "w": "create"})
		s.up()
		s.edit("size: {type", "weight: {type: integer}\n                size: {type", "size: 1", "size: 1, weight: 5")
		require.NotContains(t, s.plans(ops{"crd": "update", "w": "update"}), "not a known field")
		s.up()
		s.has(widgets+"/w", "spec.weight", "5")

		s.patch(widgets+"/w", "[{op: replace, path: /spec/rules/0/host, value: b}]")
		s.says(s.plans(ops{"w": "update"}), `spec.rules[0].host: "b" -> "a" (kubectl-patch`)
		s.up()
		s.has(widgets+"/w", "spec.rules", `[{"host":"a","port":80}]`)
		s.as(testbed.Reader).settled()
		s.pulumi(destroy)
		require.Nil(t, s.get("crd/"+widgets))
	})
}

func TestAnotherAPIVersionIsUpdatedInPlace(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s.installWidgets()
		s.declare(strings.Replace(widget("size: 1, colour: red"), "/v1", "/v1beta1", 1))
		s.up()
		uid := s.uid(widgets + "/w")
		s.declare(withOptions(widget("size: 2"), `aliases: [{type: "kubernetes:$NS.example.com/v1beta1:Widget"}]`))
		s.plans(ops{"w": "update"})
		s.up()
		s.has(widgets+"/w", "metadata.uid + spec", uid+` {"colour":"grey","size":2}`)
		s.settled()
	})
}

func TestACRDsRulesAreCheckedWithoutWriteAccess(t *testing.T) {
	s := newStack(t)
	s.installWidgets()
	s.declare(widget("size: 1, zone: a"))
	s.up()
	s.edit("size: 1", "size: 0")
	s.as(testbed.Reader).fails("preview", "Widget w: spec.size must be at least 1")
	s.edit("size: 0, zone: a", "size: 1, zone: b")
	s.as(testbed.Reader).fails("preview", "its CRD does not let spec.zone change", `replaceOnChanges: ["spec.zone"]`)
	s.declare(withOptions(s.program, "replaceOnChanges: [spec.zone]"))
	s.up()
	s.has(widgets+"/w", "spec.zone", "b")
}

func TestAnUnknownFieldIsNamed(t *testing.T) {
	s := newStack(t)
	s.node = true
	s.declare(deployment("web", "image: 'web:1', imagePullPolicyy: Always"))
	const problem = `spec.template.spec.containers[0].imagePullPolicyy is not a known field (did you mean "imagePullPolicy"?)`
	s.with("PULUMI_K8S_FIELD_VALIDATION=strict").fails(up, problem)
	require.Nil(t, s.get("deploy/web"))
	s.says(s.up(), problem)
	s.settled()
}

func TestAnUnknownKindIsOneClearError(t *testing.T) {
	s := newStack(t)
	s.node = true
	s.declare(object("apps/v1", "Deploymnet", "web", "spec: {}"))
	s.fails("preview", `the cluster has no kind Deploymnet in apps/v1 (did you mean "Deployment"?)`)
	s.declare(object("batch/v1beta1", "CronJob", "nightly", "spec: {}"))
	s.fails("preview", "use apiVersion batch/v1")
	s.declare(withOptions(widget("size: 1"), "customTimeouts: {create: 5s}"))
	s.says(s.plans(ops{"w": "create"}), "`up` will fail unless something in it adds the kind")
	s.fails(up, "cannot create Widget $NS/w: the cluster has no kind Widget", "install its CRD first")
	require.Nil(t, s.stored("w"))
}

func TestASetOfObjectsCanBeUpdated(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s.node = true
		s.declare(strings.Replace(widgetCRD, "size:", `tags: {type: array, x-kubernetes-list-type: set,
                  items: {type: object, x-kubernetes-map-type: atomic, properties: {a: {type: string}, b: {type: string, default: z}}}}
                size:`, 1), widget("size: 1, tags: [{a: x}]"))
		s.up()
		s.edit("size: 1,", "size: 2,")
		s.up()
		s.has(widgets+"/w", "spec.size + spec.tags", `2 [{"a":"x","b":"z"}]`)
	})
}
