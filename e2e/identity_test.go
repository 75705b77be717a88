package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/plumbline-dev/plumbline/internal/tree"
)

func TestARenamedResourceKeepsItsObject(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s.set("upsertExistingObjects", true)
		s.declare(`{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, labels: {keep: a, drop: b}}, data: {foo: bar}, pulumi: {name: before}}`,
			`{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot}, pulumi: {name: robot-before}}`)
		s.up()
		uids := s.uid("cm/settings") + s.uid("sa/robot")
		s.edit("before", "after", ", drop: b", "", "foo: bar", "foo: baz")
		s.says(s.plans(ops{"before": "delete", "after": "create", "robot-before": "delete", "robot-after": "create"}), "it will be taken over")
		s.says(s.up(), "ConfigMap $NS/settings stays: another resource has taken it over")
		s.has("cm/settings", "data.foo + metadata.labels.keep + metadata.labels.drop", "baz a")
		s.settled()

		s.edit("keep: a", "keep: c")
		s.up()
		s.has("cm/settings", "metadata.labels.keep", "c")
		require.Equal(t, uids, s.uid("cm/settings")+s.uid("sa/robot"))
		s.pulumi(destroy)
		require.Empty(t, s.kubectl("get --ignore-not-found cm/settings sa/robot"))
	})
}

func TestUpsertTakesOverWhatKubectlMade(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s.set("upsertExistingObjects", true)
		s.create(deployment("web", "image: 'web:1', args: [theirs]"))
		s.declare(deployment("web", "image: 'web:2'"))
		s.edit("app: web", "app: other")
		s.fails(up, "it already exists with another spec.selector.matchLabels.app")
		s.edit("app: other", "app: web")
		s.up()
		s.has("deploy/web", image+" + spec.template.spec.containers[0].args[0]", "web:2 theirs")
		s.plans(ops{})
	})
}

func (s *stack) urn(name string) string { return tree.String(s.stored(name), "urn") }

func TestAForcedReplacementNeverLosesTheObject(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s.set("upsertExistingObjects", true)
		s.declare(configMap("named", "foo: bar"), `{apiVersion: v1, kind: ConfigMap, data: {foo: bar}, pulumi: {name: auto}}`,
			`{apiVersion: v1, kind: ConfigMap, metadata: {generateName: made-}, data: {foo: bar}, pulumi: {name: generated}}`)
		s.up()
		auto, generated := s.nameOf("auto"), s.nameOf("generated")
		require.Regexp(t, `^made-\w{5}$`, generated)
		s.says(s.pulumi(up+" --replace "+s.urn("named")+" --replace "+s.urn("auto")+" --replace "+s.urn("generated")), "was not replaced but kept")
		s.has("cm/named", "data.foo", "bar")
		require.Empty(t, s.kubectl("get --ignore-not-found cm "+auto+" "+generated))
		s.kubectl("get cm " + s.nameOf("auto") + " " + s.nameOf("generated"))
		s.settled()
		s.pulumi(destroy)
		require.Empty(t, s.kubectl("get cm -o name"))
	})
}

func (s *stack) nameOf(resource string) string {
	return tree.String(s.stored(resource), "outputs", "metadata", "name")
}

func TestAReplacedClassLeavesItsClaimAlone(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s.declare(boundClaim...)
		s.up()
		claim, class := s.uid("pvc/claim"), s.uid("sc/$NS")
		s.edit("allowVolumeExpansion", "parameters: {tier: fast}, allowVolumeExpansion")
		s.plans(ops{"class": "replace"})
		s.up()
		require.Equal(t, claim, s.uid("pvc/claim"))
		require.NotEqual(t, class, s.uid("sc/$NS"))
		s.settled()
	})
}

func TestABuiltInKindMovesBetweenVersions(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		const target = "scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 3, "
		s.declare(object("autoscaling/v1", "HorizontalPodAutoscaler", "web", "spec: {"+target+"targetCPUUtilizationPercentage: 50}"))
		s.up()
		uid := s.uid("hpa/web")
		s.declare(object("autoscaling/v2", "HorizontalPodAutoscaler", "web",
			"spec: {"+target+"metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}}]}"))
		s.plans(ops{"web": "update"})
		s.up()
		s.has("hpa/web", "metadata.uid + spec.metrics[*].resource.target.averageUtilization", uid+" 60")
		s.settled()
	})
}

func TestAnImportedDeploymentIsManagedLikeAnyOther(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		written := strings.Replace(deployment("web", "image: 'web:1', ports: [{containerPort: 80}], readinessProbe: {httpGet: {port: 80}}"),
			"  name: web\n", "  name: web\n  namespace: $NS\n  labels: {keep: a, drop: b}\n", 1)
		s.create(written)
		uid := s.uid("deploy/web")
		s.says(s.pulumi("import --yes --protect=false kubernetes:apps/v1:Deployment web $NS/web"), "image: web:1")
		require.Equal(t, s.parse(written), s.stored("web")["inputs"])
		s.declare(written)
		s.settled()

		s.edit("web:1", "web:2", ", drop: b", "")
		s.plans(ops{"web": "update"})
		s.up()
		s.has("deploy/web", "metadata.uid + metadata.labels + "+image, uid+` {"keep":"a"} web:2`)
		s.settled()
	})
}

// The engine plans "import" alone only if the inputs are just what the program declares.
func TestImportedInputsAreWhatWasWritten(t *testing.T) {
	s := newStack(t)
	s.installWidgets()
	var program []string
	want := ops{}
	for i, manifest := range []string{
		statefulSet, job("work", "completions: 2"), widget("size: 1, rules: [{host: a}]"),
		service("front", "type: NodePort, selector: {app: web}, ports: [{name: web, port: 80}, {name: dns, port: 53, protocol: UDP, targetPort: 5353}]"),
		object("v1", "Secret", "token", "stringData: {key: first-hush}"),
		object("v1", "ServiceAccount", "robot", ""),
		object("networking.k8s.io/v1", "NetworkPolicy", "deny", "spec: {podSelector: {}, ingress: [{ports: [{port: 80}]}]}"),
		object("batch/v1", "CronJob", "nightly", `spec: {schedule: "@daily", jobTemplate: {spec: {template: {spec: {restartPolicy: Never,
			containers: [{name: c, image: c, env: [{name: A, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]}], volumes: [{name: a, emptyDir: {}}, {name: b, configMap: {name: b}}]}}}}}`),
	} {
		s.pipe("---\n"+manifest, []string{"create", "apply"}[i%2]+" -f -")
		parsed := s.parse(manifest)
		name := tree.String(parsed, "metadata", "name")
		parsed["pulumi"], want[name] = tree.Object{"options": tree.Object{"import": "$NS/" + name}}, "import"
		program = append(program, s.json(parsed))
	}
	s.declare(program...)
	s.plans(want)
	require.Empty(t, writeVerbs(s.requests(func() { s.up() })))
	s.plans(ops{}, "--refresh")
	s.keeps("first-hush")
}

func TestGetReadsAnyKind(t *testing.T) {
	s := newStack(t)
	s.installWidgets()
	s.create(widget("colour: red"), object("v1", "Secret", "token", "stringData: {key: first-hush}"))
	s.declare(`{apiVersion: $NS.example.com/v1, kind: Widget, pulumi: {name: w, get: {id: $NS/w}}}`,
		`{apiVersion: v1, kind: Secret, pulumi: {name: token, get: {id: $NS/token}}}`,
		`{apiVersion: v1, kind: Namespace, pulumi: {name: ns, get: {id: $NS}}}`,
		configMap("copy", `key: "${token.data.key}", phase: "${ns.status.phase}"`))
	s.up()
	s.has("cm/copy", "data", `{"key":"Zmlyc3QtaHVzaA==","phase":"Active"}`)
	s.pulumi(refresh)
	require.Equal(t, "red", tree.Get(s.stored("w"), "outputs", "spec", "colour"))
	s.settled()
	s.pulumi(destroy)
	s.kubectl("get secret/token " + widgets + "/w")
	s.keeps("first-hush")

	s.edit("$NS/token", "token")
	s.fails("preview", "there is no Secret token in the namespace default")
}

func TestAnImportLeavesAControllersFields(t *testing.T) {
	s := newStack(t)
	const hook = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: $NS}
webhooks: [{name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {name: a, namespace: $NS}}}]`
	s.create(hook)
	s.kubectl("patch validatingwebhookconfiguration/$NS --field-manager=cainjector --type=json -p",
		`[{"op":"add","path":"/webhooks/0/clientConfig/caBundle","value":"Y2E="},{"op":"add","path":"/metadata/finalizers","value":["example.com/cleanup"]}]`)
	s.declare(withOptions(hook, "import: $NS"))
	s.up()
	s.up()
	s.has("validatingwebhookconfiguration/$NS", "webhooks[0].clientConfig.caBundle + metadata.finalizers[0]", "Y2E= example.com/cleanup")
}

func TestARenameThatIsUndoneKeepsTheObject(t *testing.T) {
	s := newStack(t)
	s.set("upsertExistingObjects", true)
	claim := func(name string) string {
		return object("v1", "PersistentVolumeClaim", "data", "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}, pulumi: {name: "+name+"}")
	}
	s.declare(claim("before"))
	s.up()
	uid := s.uid("pvc/data")
	s.declare(claim("after"), object("v1", "ConfigMap", "BAD_NAME", `data: {after: "${after.metadata.name}"}`))
	s.fails(up, "BAD_NAME")
	s.declare(claim("before"))
	s.up()
	require.Equal(t, uid, s.uid("pvc/data"))
	s.settled()
	s.pulumi(destroy)
	require.Nil(t, s.get("pvc/data"))
}
