package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/plumbline-dev/plumbline/e2e/testbed"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

const waitsOn = "PULUMI_K8S_SKIP_AWAIT="

// waits turns on the readiness waits, which other tests do without.
func (s *stack) waits() *stack { return s.with(waitsOn) }

func (s *stack) exists(object string) func() bool { return func() bool { return s.get(object) != nil } }

func TestUpReturnsWhenEverythingIsReady(t *testing.T) {
	s := newStack(t).waits()
	const template = "template: {metadata: {labels: {app: APP}}, spec: {containers: [{name: c, image: 'c:1'}]}}"
	workload := func(apiVersion, kind, name, rest string) string {
		return object(apiVersion, kind, name, "spec: {"+rest+strings.ReplaceAll(template, "APP", name)+"}")
	}
	s.declare(append([]string{
		deployment("web", "image: 'c:1'"), job("work", "completions: 2"), service("front", "selector: {app: web}, ports: [{port: 80}]"),
		workload("apps/v1", "StatefulSet", "db", "replicas: 2, selector: {matchLabels: {app: db}}, "),
		workload("apps/v1", "DaemonSet", "agent", "selector: {matchLabels: {app: agent}}, "),
		workload("v1", "ReplicationController", "old", ""),
		object("v1", "Pod", "pod", "spec: {containers: [{name: c, image: pod}]}"),
		object("v1", "ResourceQuota", "quota", "spec: {hard: {configmaps: '1000'}}"),
		object("v1", "Secret", "token, annotations: {kubernetes.io/service-account.name: default}", "type: kubernetes.io/service-account-token"),
		object("storage.k8s.io/v1", "StorageClass", "$NS-lazy", "provisioner: example.com/a, volumeBindingMode: WaitForFirstConsumer, pulumi: {name: lazy}"),
		object("v1", "PersistentVolumeClaim", "unused", `spec: {storageClassName: "${lazy.metadata.name}", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`),
	}, boundClaim...)...)
	s.up()
	status := func(name, field string) any { return tree.Get(s.stored(name), "outputs", "status", field) }
	require.Equal(t, []any{1.0, 2.0, 2.0, 1.0, 1.0, "Running", tree.Object{"configmaps": "1k"}, "Bound", "Pending"}, []any{
		status("web", "availableReplicas"), status("work", "succeeded"), status("db", "readyReplicas"), status("agent", "numberAvailable"),
		status("old", "availableReplicas"), status("pod", "phase"), status("quota", "hard"), status("claim", "phase"), status("unused", "phase"),
	})

	s.edit("c:1", "c:2")
	s.up()
	require.Equal(t, []any{2.0, 2.0, 2.0}, []any{status("web", "observedGeneration"), status("db", "updatedReplicas"), status("agent", "observedGeneration")})
	s.settled()
}

func (s *stack) pullFails() bool {
	return s.field("pods", "items[*].status.containerStatuses[*].state.waiting.reason") == "ImagePullBackOff"
}

func TestARolloutThatNeverBecomesReadyStaysFailed(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *stack) {
		s = s.waits()
		s.declare(deployment("web", "image: 'web:1'"))
		s.up()
		s.declare(withOptions(deployment("web", "image: 'missing:2'"), "customTimeouts: {update: 5s}"))
		s.fails(up, "Deployment $NS/web is not ready", "(timed out after 5s)")

		s.eventually("the rollout is stuck", func() bool {
			return s.field("deploy/web", "status.observedGeneration + status.replicas + status.updatedReplicas") == "2 2 1" && s.pullFails()
		})
		output := s.fails(up, "Deployment $NS/web is not ready: 0/1 ready (timed out after 5s)")
		require.Regexp(t, `error: .*\s*(\* )?pod web-\S+: ImagePullBackOff: no image missing:2`, output)
		require.Regexp(t, `0/1 ready: web-\S+ ImagePullBackOff`, output)

		s.pulumi(refresh)
		s.says(s.plans(ops{"web": "update"}), "its last operation did not finish", "ImagePullBackOff")
		s.fails(up, "is not ready")

		// The engine still has these inputs as the last good ones.
		s.declare(deployment("web", "image: 'web:1'"))
		s.up()
		s.has("deploy/web", image, "web:1")
		s.settled()
	})
}

func TestAFailedCreateIsRecordedUntilItHeals(t *testing.T) {
	s := newStack(t).waits()
	s.declare(service("front, annotations: {pulumi.com/timeoutSeconds: '5'}", "type: LoadBalancer, ports: [{port: 80}]"))
	s.fails(up, "its load balancer has no address yet (timed out after 5s)")
	require.Equal(t, s.namespace+"/front", s.stored("front")["id"])
	s.kubectl(`patch svc/front --subresource=status --type=merge -p {"status":{"loadBalancer":{"ingress":[{"hostname":"localhost"}]}}}`)
	s.plans(ops{"front": "update"})
	s.pulumi(refresh)
	s.settled()
}

func TestAnIngressWaitsForItsAddress(t *testing.T) {
	s := newStack(t).waits()
	s.declare(object("networking.k8s.io/v1", "Ingress", "door",
		"spec: {rules: [{http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: absent, port: {number: 80}}}}]}}]}"))
	output, err := s.during(up, s.exists("ingress/door"), func() {
		s.kubectl(`patch ingress/door --subresource=status --type=merge -p {"status":{"loadBalancer":{"ingress":[{"hostname":"localhost"}]}}}`)
	})
	require.NoError(t, err, output)
	s.says(output, "warning: Ingress door: its Service absent does not exist")
	require.NotEmpty(t, tree.List(s.stored("door"), "outputs", "status", "loadBalancer", "ingress"))
}

// Nothing is timed: what returns at once opens no watch and reads nothing after its write.
func TestWhatIsReadyIsNotWaitedFor(t *testing.T) {
	s := newStack(t).waits()
	s.declare(deployment("web", "image: 'web:1'"))
	s.up()
	s.edit("  name: web\n", "  name: web\n  labels: {a: b}\n", "replicas: 1", "replicas: 1\n  revisionHistoryLimit: 10")
	s.declare(s.program, service("front", "ports: [{port: 80}]"),
		strings.Replace(deployment("skipped", "image: 'missing:1'"), "  name: skipped\n", "  name: skipped\n  annotations: {pulumi.com/skipAwait: 'true'}\n", 1))
	written := map[string]bool{}
	for _, r := range s.requests(func() { s.up() }) {
		require.False(t, r.Verb == "watch" || r.Verb == "get" && written[r.ObjectRef.Name], "%v", r)
		written[r.ObjectRef.Name] = written[r.ObjectRef.Name] || r.writes()
	}
	require.True(t, written["web"])
}

func TestAFailedJobEndsTheWaitAndCanBeRunAgain(t *testing.T) {
	s := newStack(t).waits()
	s.declare(strings.Replace(job("work", "backoffLimit: 0"), "work:1", "crash:1", 1))
	output := s.fails(up, "container work exited with code 3", "Job $NS/work is not ready: BackoffLimitExceeded")
	require.NotContains(t, output, "timed out")

	s.kubectl("delete job/work")
	s.fails(up, "BackoffLimitExceeded")
	s.edit("name: work}", "name: work, annotations: {pulumi.com/replaceUnready: 'true'}}")
	s.says(s.plans(ops{"work": "replace"}), "as pulumi.com/replaceUnready asks")
	s.edit("crash:1", "work:1")
	s.up()
	s.settled()
}

func TestAWarningEventExplainsAWait(t *testing.T) {
	s := newStack(t).waits()
	s.declare(object("v1", "PersistentVolumeClaim", "claim",
		"spec: {storageClassName: absent, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"))
	output := s.interrupt(up, syscall.SIGINT, func() bool { return s.count("events --field-selector=reason=ProvisioningFailed") > 0 })
	explanation := []string{`ProvisioningFailed: storageclass.storage.k8s.io "absent" not found`, "it is not bound yet"}
	s.says(output, explanation...)
	s.edit("name: claim", "name: claim, annotations: {pulumi.com/timeoutSeconds: '6'}")
	s.fails(up, explanation...)
}

func TestACustomResourceIsWaitedForAsAsked(t *testing.T) {
	s := newStack(t).waits()
	s.installWidgets()
	report := func(status string) func() {
		return func() { s.patch(widgets+"/w", "[{op: add, path: /status, value: "+status+"}]") }
	}
	s.declare(widget("size: 1"))
	s.edit("{name: w}", `{name: w, annotations: {pulumi.com/waitFor: '["condition=Ready", "jsonpath={.status.phase}=Up"]'}}`)
	output, err := s.during(up, s.exists(widgets+"/w"), report(`{conditions: [{type: Stalled, status: "True", reason: NoLicence, message: it has expired}]}`))
	require.Error(t, err)
	s.says(output, "Stalled: NoLicence: it has expired")

	report("{}")()
	s.edit("size: 1", "size: 2")
	output, err = s.during(up, func() bool { return s.field(widgets+"/w", "spec.size") == "2" }, report(`{phase: Up, conditions: [{type: ready, status: "true"}]}`))
	require.NoError(t, err, output)
	require.Equal(t, "Up", tree.Get(s.stored("w"), "outputs", "status", "phase"))

	s.edit("condition=Ready", "ready")
	s.fails("preview", `pulumi.com/waitFor"] must be condition=Type`)

	report(`{conditions: [{type: Ready, status: "False", message: warming up}]}`)()
	s.declare(withOptions(widget("size: 3"), "customTimeouts: {update: 5s}"))
	s.with("PULUMI_K8S_AWAIT_ALL=true").fails(up, "warming up")
}

func TestWithoutListOrWatchTheWaitPolls(t *testing.T) {
	s := newStack(t).waits()
	s.grant("get,create,patch,delete", "deployments")
	s = s.as(testbed.Limited)
	s.declare(deployment("web", "image: 'web:1'"))
	s.up()
	require.Equal(t, 1.0, tree.Get(s.stored("web"), "outputs", "status", "availableReplicas"))
	s.declare(withOptions(deployment("web", "image: 'missing:2'"), "customTimeouts: {update: 5s}"))
	s.fails(up, "timed out after 5s")
	s.pulumi(destroy)
	require.Nil(t, s.get("deploy/web"))
}

func TestAHangingDeleteNamesItsFinalizers(t *testing.T) {
	s := newStack(t)
	s.declare(object("v1", "ConfigMap", "held, finalizers: [example.com/hold]", "pulumi: {options: {customTimeouts: {delete: 5s}}}"))
	s.up()
	s.fails(destroy, "ConfigMap $NS/held is not gone: its deletion waits for the finalizers example.com/hold")

	output, err := s.during(up, func() bool { return true }, func() { s.patch("cm/held", "[{op: remove, path: /metadata/finalizers}]") })
	require.NoError(t, err, output)
	s.has("cm/held", "metadata.finalizers + metadata.deletionTimestamp", `["example.com/hold"]`)
}

// manyWaits declares n objects that are ready once they have the label go.
func manyWaits(n int) []string {
	var manifests []string
	for i := range n {
		manifests = append(manifests, configMap(fmt.Sprintf("c%d, labels: {many: a}, annotations: {pulumi.com/waitFor: 'jsonpath={.metadata.labels.go}'}", i), "a: b"))
	}
	return manifests
}

func (s *stack) count(selection string) int {
	return len(strings.Fields(s.kubectl("get -o name " + selection)))
}

func TestOneWatchServesManyWaitsAndResumes(t *testing.T) {
	const objects = 20
	s, proxy := newStack(t).waits().proxied()
	var open, most, resumed atomic.Int64
	proxy.Meddle(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if r.URL.Query().Get("watch") != "" {
			most.Store(max(most.Load(), open.Add(1)))
			resumed.Add(1)
			defer open.Add(-1)
		}
		forward.ServeHTTP(w, r)
	})
	s.declare(manyWaits(objects)...)
	output, err := s.during(up+" --parallel=100", func() bool { return s.count("cm -l many") == objects && open.Load() > 0 }, func() {
		proxy.Close()
		s.eventually("the watch is cut", func() bool { return open.Load() == 0 })
		require.NoError(t, proxy.Open())
		s.eventually("the watch resumes", func() bool { return resumed.Load() > 1 })
		s.kubectl("label cm -l many go=a")
	})
	require.NoError(t, err, output)
	require.EqualValues(t, 1, most.Load())
}

func TestAJobThatNeverRanIsNotTakenForFinished(t *testing.T) {
	s := newStack(t).waits()
	s.declare(job("migrate", "ttlSecondsAfterFinished: 600"))
	s.edit("work:1", "missing:1", "name: migrate", "name: migrate, annotations: {pulumi.com/timeoutSeconds: '5'}")
	s.fails(up, "is not ready")
	s.kubectl("delete job/migrate")
	_, all, _ := s.try(up)
	require.NotNil(t, s.get("job/migrate"), all)
}

func TestAJobDeletedDuringItsWaitIsNoSuccess(t *testing.T) {
	s := newStack(t).waits()
	s.declare(job("migrate", "ttlSecondsAfterFinished: 600"))
	s.edit("work:1", "missing:1", "name: migrate", "name: migrate, annotations: {pulumi.com/timeoutSeconds: '300'}")
	output, err := s.during(up, s.exists("job/migrate"), func() { s.kubectl("delete job/migrate") })
	require.Error(t, err, output)
	s.says(output, "it was deleted during the wait")
}

func TestAServiceWaitsForItsEndpoints(t *testing.T) {
	s := newStack(t).waits()
	// The server refuses a loopback address. Nothing dials this one, which is reserved for documentation.
	s.create(object("discovery.k8s.io/v1", "EndpointSlice", "front, labels: {kubernetes.io/service-name: front}",
		"addressType: IPv4, endpoints: [{addresses: [192.0.2.1], conditions: {ready: false}}]"))
	s.declare(service("front, annotations: {pulumi.com/timeoutSeconds: '5'}", "selector: {a: b}, ports: [{port: 80}]"))
	s.fails(up, "0/1 endpoints ready")
	s.patch("endpointslice/front", "[{op: add, path: /endpoints/0/conditions/ready, value: true}]")
	s.up()
}
