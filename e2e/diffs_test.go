package e2e

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/plumbline-dev/plumbline/e2e/testbed"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

const statefulSet = `
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 0
  selector: {matchLabels: {app: db}}
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: 'db:1'}]}}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}}]`

func TestOtherSpellingsAreNoChange(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s.declare(
			deployment("web", `image: 'web:1', env: [{name: EMPTY, value: ""}], resources: {limits: {cpu: 1000m, memory: 2048Mi}, requests: {cpu: "0.5"}}`),
			object("v1", "Secret", "empty", "stringData: {}"),
			object("v1", "Secret", "newline", `data: {key: "c29tZS12YWx1ZQ==\n"}`),
			object("rbac.authorization.k8s.io/v1", "Role", "role", "rules: []"),
			statefulSet)
		s.up()
		s.clean()

		s.edit("1000m", `"1"`, "2048Mi", `"2147483648"`, `"0.5"`, "500m", `, value: ""`, "", "stringData: {}", "data: {}", `\n"`, `"`, "1024Mi", "1Gi")
		s.settled()

		s.edit(`cpu: "1"`, "cpu: 1001m", "{name: EMPTY}", "{name: EMPTY, value: x}", "data: {}", "stringData: {a: b}", "c29tZS12YWx1ZQ==", "b3RoZXI=",
			"rules: []", `rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]`, "1Gi", "2Gi")
		s.plans(ops{"web": "update", "empty": "replace", "newline": "replace", "role": "update", "db": "replace"})
		s.up()
		s.has("deploy/web", "spec.template.spec.containers[0].env[0].value + spec.template.spec.containers[0].resources.limits.cpu", "x 1001m")
		s.settled()
	})
}

func TestAnEmptyListStaysDeclared(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s.declare(object("networking.k8s.io/v1", "NetworkPolicy", "deny", "spec: {podSelector: {}, ingress: []}"))
		s.up()
		s.patch("netpol/deny", `[{op: add, path: /spec/ingress, value: [{}]}, {op: add, path: /spec/podSelector, value: {matchLabels: {a: b}}}]`)
		s.says(s.plans(ops{"deny": "update"}), "spec.ingress: [{}] -> []", "spec.podSelector.matchLabels: ")
		s.up()
		s.has("netpol/deny", "spec", `{"podSelector":{},"policyTypes":["Ingress"]}`)
		s.settled()
	})
}

// mutate serves a webhook for one resource in the test's namespace, which answers with a JSON patch.
func (s *stack) mutate(resource, operations string, patch func(object tree.Object) []tree.Object, probe, sign string) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review tree.Object
		if json.NewDecoder(r.Body).Decode(&review) != nil {
			return
		}
		response := tree.Object{"uid": tree.Get(review, "request", "uid"), "allowed": true}
		if ops := patch(tree.Map(review, "request", "object")); ops != nil {
			response["patchType"], response["patch"] = "JSONPatch", []byte(s.json(ops))
		}
		review["request"], review["response"] = nil, response
		_ = json.NewEncoder(w).Encode(review)
	}))
	s.t.Cleanup(server.Close)
	ca := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	s.create(`
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: $NS}
webhooks:
  - name: test.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {url: "` + server.URL + `", caBundle: ` + ca + `}
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}
    rules: [{apiGroups: ["*"], apiVersions: ["*"], operations: [` + operations + `], resources: [` + resource + `]}]`)
	s.eventually("the webhook takes effect", func() bool {
		out, _ := s.tryKubectl(probe, "create --dry-run=server -o json -f -")
		return strings.Contains(out, sign)
	})
}

func prefixImage(object tree.Object) []tree.Object {
	name := tree.String(tree.List(object, "spec", "template", "spec", "containers")[0], "image")
	if strings.HasPrefix(name, "mirror/") {
		return nil
	}
	return []tree.Object{{"op": "add", "path": "/spec/template/spec/containers/0/image", "value": "mirror/" + name}}
}

func TestAWebhooksRewriteIsNoChange(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s.declare(deployment("web", "image: 'web:1'"))
		s.mutate("deployments", "CREATE, UPDATE", prefixImage, s.program, "mirror/")
		s.up()
		s.has("deploy/web", image, "mirror/web:1")
		s.clean()

		s.kubectl("set image deploy/web web=web:2")
		s.says(s.plans(ops{"web": "update"}), `"mirror/web:2" -> "web:1" (kubectl-set`)
		s.up()
		s.has("deploy/web", image, "mirror/web:1")
		s.settled()
	})
}

func TestARewriteOfAnImmutableFieldSurvivesAnUpdate(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s.declare(job("work", "parallelism: 1"))
		s.mutate("jobs", "CREATE", prefixImage, s.program, "mirror/")
		s.up()
		s.edit("parallelism: 1", "parallelism: 2")
		s.up()
		s.has("job/work", "spec.parallelism + spec.template.spec.containers[0].image", "2 mirror/work:1")
		s.settled()
	})
}

func TestPortsAreToldApartByProtocol(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		for _, step := range [][2]string{
			{"{name: tcp, port: 53}", "TCP"},
			{"{name: tcp, port: 53}, {name: udp, port: 53, protocol: UDP}", "TCP UDP"},
			{"{name: udp, port: 53, protocol: UDP}", "UDP"},
		} {
			s.declare(service("dns", "ports: ["+step[0]+"]"))
			s.up()
			s.has("svc/dns", "spec.ports[*].protocol", step[1])
		}
		s.settled()
	})
}

func TestAValueThatExcludesADefaultIsUpdatedInPlace(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s.declare(deployment("web", "image: 'web:1', env: [{name: NODE, value: a}]") + "\n      serviceAccountName: web")
		s.up()
		s.edit("replicas: 1", "replicas: 1\n  strategy: {type: Recreate}", "value: a", "valueFrom: {fieldRef: {fieldPath: spec.nodeName}}",
			"serviceAccountName: web", "")
		s.plans(ops{"web": "update"})
		s.up()
		s.has("deploy/web", "spec.strategy", `{"type":"Recreate"}`)
		s.has("deploy/web", "spec.template.spec.containers[0].env", `[{"name":"NODE","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"spec.nodeName"}}}]`)
		s.has("deploy/web", "spec.template.spec.serviceAccountName", "")
		s.has("deploy/web", "metadata.generation", "2")
		s.settled()
	})
}

func TestAHandEditThatAMergeCannotUndoIsRepaired(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s.declare(service("front", "ports: [{port: 80}]"),
			deployment("web", "image: 'web:1', env: [{name: A, value: a}], livenessProbe: {httpGet: {port: 80}}")+"\n      volumes: [{name: tmp, emptyDir: {}}]")
		s.up()
		before := s.field("deploy/web", "spec")
		s.patch("svc/front", "[{op: replace, path: /spec/ports/0/port, value: 81}]")
		s.patch("deploy/web", `[
			{op: replace, path: /spec/template/spec/containers/0/env/0, value: {name: A, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}},
			{op: replace, path: /spec/template/spec/containers/0/livenessProbe, value: {tcpSocket: {port: 80}}},
			{op: replace, path: /spec/template/spec/volumes/0, value: {name: tmp, hostPath: {path: /tmp}}}]`)
		s.says(s.plans(ops{"front": "update", "web": "update"}), "spec.ports[port=80,protocol=TCP].port: 81 -> 80 (kubectl-patch")
		s.up()
		s.has("svc/front", "spec.ports[*].port", "80")
		s.has("deploy/web", "spec", before)
		s.settled()
	})
}

func TestRepeatedVariablesAreKept(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		const values = "spec.template.spec.containers[0].env[*].value"
		s.declare(deployment("web", "image: 'web:1', env: [{name: A, value: a}, {name: B, value: b}, {name: A, value: c}]"))
		s.up()
		s.edit("web:1", "web:2")
		s.up()
		s.has("deploy/web", values, "a b c")
		s.settled()
		s.edit(", {name: B, value: b}, {name: A, value: c}", "")
		s.up()
		s.has("deploy/web", values, "a")
		s.settled()
	})
}

func TestWhatTheProgramDropsIsRemoved(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s.set("enableSecretMutable", true)
		s.declare(`{apiVersion: v1, kind: Secret, metadata: {name: token, labels: {keep: a, drop: b, edited: c}}, stringData: {keep: a, drop: b}}`)
		s.up()
		uid := s.uid("secret/token")
		s.kubectl("label secret/token --overwrite edited=d theirs=e")

		s.setMode(s.config["kubernetes:enableServerSideApply"] == clientSide)
		s.edit(", drop: b", "", ", edited: c", "")
		s.up()
		s.has("secret/token", "data", `{"keep":"YQ=="}`)
		s.has("secret/token", "metadata.labels['keep', 'drop', 'edited', 'theirs']", "a e")
		require.Equal(t, uid, s.uid("secret/token"))
		s.says(s.plans(ops{}), "metadata.labels.theirs: added by hand (kubectl-label, ")
	})
}

func (s *stack) autoscale(replicas string) {
	s.kubectl(`patch deploy/web --subresource=scale --field-manager=kube-controller-manager --type=merge -p {"spec":{"replicas":` + replicas + `}}`)
}

func TestAnAutoscalersReplicasAreLeftAlone(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s.declare(deployment("web", "image: 'web:1'"))
		s.up()
		s.autoscale("3")
		s.says(s.plans(ops{}), "spec.replicas: 3, declared 1 (kube-controller-manager); shared")
		s.edit("web:1", "web:2")
		s.up()
		s.has("deploy/web", "spec.replicas + spec.template.spec.containers[0].image", "3 web:2")
		s.says(s.plans(ops{}, "--refresh"), "shared")

		s.edit("replicas: 1", "replicas: 2")
		s.as(testbed.Reader).fails("preview", `spec.replicas, which conflicts with the field manager "kube-controller-manager"`, "patchForce")
		s.fails(up, "conflicts")
		s.set("enablePatchForce", true)
		s.up()
		s.has("deploy/web", "spec.replicas", "2")

		s.autoscale("4")
		s.edit("  replicas: 2\n", "")
		s.up()
		s.has("deploy/web", "spec.replicas", "4")
	})
}

func TestZeroReplicasAreDriftUnlessAutoscaled(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s.declare(deployment("web", "image: 'web:1'"))
		s.up()
		s.kubectl("scale deploy/web --replicas=0")
		s.says(s.plans(ops{"web": "update"}), "spec.replicas: 0 -> 1")
		s.kubectl("autoscale deploy/web --max=3")
		s.edit("web:1", "web:2")
		s.up()
		s.has("deploy/web", "spec.replicas", "0")
		s.says(s.plans(ops{}), "(an autoscaler); shared")
	})
}

// boundClaim is a claim that can grow, with its class and its volume.
var boundClaim = []string{
	object("storage.k8s.io/v1", "StorageClass", "$NS", "provisioner: example.com/none, allowVolumeExpansion: true, pulumi: {name: class}"),
	object("v1", "PersistentVolume", "$NS", `pulumi: {name: volume},
		spec: {storageClassName: $NS, accessModes: [ReadWriteOnce], capacity: {storage: 9Gi}, csi: {driver: example.com, volumeHandle: a}}`),
	object("v1", "PersistentVolumeClaim", "claim", `pulumi: {options: {dependsOn: ["${volume}"]}},
		spec: {storageClassName: "${class.metadata.name}", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`),
}

func TestMutableFieldsAreUpdatedInPlace(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s.declare(append([]string{job("work", "parallelism: 1"), service("front", "type: NodePort, ports: [{port: 80}]")}, boundClaim...)...)
		s.up()
		s.kubectl("wait pvc/claim --for=jsonpath={.status.phase}=Bound --timeout=2m")
		s.edit("parallelism: 1", "parallelism: 2", "NodePort", "ClusterIP", "storage: 1Gi", "storage: 2Gi")
		s.plans(ops{"work": "update", "front": "update", "claim": "update"})
		s.up()
		s.has("job/work", "spec.parallelism", "2")
		s.has("svc/front", "spec.type + spec.ports[0].nodePort", "ClusterIP")
		s.has("pvc/claim", "spec.resources.requests.storage", "2Gi")
		s.settled()

		// The server cannot shrink a claim.
		s.patch("pvc/claim", "[{op: replace, path: /spec/resources/requests/storage, value: 3Gi}]")
		s.says(s.plans(ops{}), `"3Gi", declared "2Gi"`, "cannot undo")
		s.edit("{name: claim}", "{name: claim, labels: {a: b}}")
		s.up()
		s.has("pvc/claim", "metadata.labels.a + spec.resources.requests.storage", "b 3Gi")
	})
}

func TestADeletedObjectComesBack(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s.declare(configMap("settings", "foo: bar"), `{apiVersion: v1, kind: ServiceAccount, pulumi: {name: robot}}`,
			job("finished", "ttlSecondsAfterFinished: 600"))
		s.up()
		robot := "sa/" + tree.String(s.stored("robot"), "outputs", "metadata", "name")
		s.kubectl("delete cm/settings job/finished " + robot)
		s.says(s.as(testbed.Reader).plans(ops{"settings": "update", "robot": "update"}), "deleted; it will be created again", "not run again")
		s.up()
		s.has("cm/settings", "data.foo", "bar")
		require.Equal(t, s.uid(robot), tree.String(s.stored("robot"), "outputs", "metadata", "uid"))
		require.Nil(t, s.get("job/finished"))
		s.settled()
	})
}

func TestDriftNeverReplaces(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s.declare(withOptions(deployment("web", "image: 'web:1'"), `replaceOnChanges: ["*"]`))
		s.up()
		uid := s.uid("deploy/web")
		s.kubectl("set image deploy/web web=web:2")
		s.plans(ops{"web": "update"})
		s.up()
		s.has("deploy/web", image, "web:1")

		// The engine's own replacement is validated too.
		s.edit("replicas: 1", "replicas: -1")
		s.fails(up, "spec.replicas", "is left as it is")
		require.Equal(t, uid, s.uid("deploy/web"))
		s.edit("replicas: -1", "replicas: 2")
		s.up()
		require.NotEqual(t, uid, s.uid("deploy/web"))
	})
}

func TestAnInvalidObjectIsFoundOrOwnedUpTo(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s.declare(deployment("web", "image: 'web:1'"))
		s.edit("replicas: 1", "replicas: -1")
		s.fails("preview", "cannot create Deployment $NS/web: spec.replicas: Invalid value: -1")
		s.declare(s.program, configMap("BAD_NAME", "a: b"))
		messages := s.as(testbed.Reader).plans(ops{"web": "create", "BAD_NAME": "create"})
		require.Equal(t, 1, strings.Count(messages, "not validated by the server"), messages)
		s.edit("replicas: -1", "replicas: 1")
		s.fails("up --yes", "cannot create ConfigMap $NS/BAD_NAME: metadata.name")
		require.Nil(t, s.get("deploy/web"))
	})
}

func TestADerivedDefaultFollowsTheProgram(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		policy := func(name, rest string) string {
			return object("networking.k8s.io/v1", "NetworkPolicy", name, "spec: {podSelector: {}, ingress: [{}]"+rest+"}")
		}
		const egress = ", egress: [{ports: [{port: 53}]}]"
		s.declare(policy("gains", ""), policy("loses", egress))
		s.up()
		s.declare(policy("gains", egress), policy("loses", ""))
		s.up()
		require.Equal(t, `["Ingress","Egress"] ["Ingress"]`, s.field("netpol/gains", "spec.policyTypes")+" "+s.field("netpol/loses", "spec.policyTypes"))
	})
}
