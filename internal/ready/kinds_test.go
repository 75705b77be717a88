package ready

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/plumbline-dev/plumbline/internal/testkit"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// object is in its second generation. kind is written as in Deployment.apps.
func object(kind, fields string) tree.Object {
	o := testkit.Object("{metadata: {name: web, namespace: shop, uid: u1, generation: 2}, " + fields + "}")
	o["apiVersion"], o["kind"] = schema.ParseGroupKind(kind).WithVersion("v1").ToAPIVersionAndKind()
	return o
}

func ruleOf(kind string) Rule { return For(schema.ParseGroupKind(kind)) }

func outcome(v Verdict) string {
	switch {
	case v.Missing == "":
		return "ready"
	case v.Failed:
		return "fails"
	case v.Grace > 0 && v.Warning != "":
		return "warns"
	case v.Grace > 0:
		return "lingers"
	}
	return "waits"
}

const (
	daemons = "desiredNumberScheduled: 2, currentNumberScheduled: 2, numberReady: 2, numberAvailable: 2, "
	token   = "type: kubernetes.io/service-account-token"
)

// workloads have controllers that report the generation they have seen.
var workloads = []struct{ kind, spec, status, want string }{
	{"Deployment.apps", "replicas: 2", "replicas: 2, updatedReplicas: 2, availableReplicas: 2", "ready"},
	{"Deployment.apps", "replicas: 2", "replicas: 2, updatedReplicas: 2, readyReplicas: 2, availableReplicas: 1", "waits"},
	{"Deployment.apps", "replicas: 1", "replicas: 2, updatedReplicas: 1, availableReplicas: 1", "waits"}, // the old pod is the available one
	{"Deployment.apps", "replicas: 1", "replicas: 2, updatedReplicas: 1, availableReplicas: 2", "waits"},
	{"Deployment.apps", "replicas: 0", "", "ready"},
	{"Deployment.apps", "replicas: 0", "replicas: 1", "waits"},
	{"Deployment.apps", "replicas: 2, paused: true", "replicas: 2", "ready"},
	{"Deployment.apps", "replicas: 1", "conditions: [{type: Progressing, status: 'False', reason: ProgressDeadlineExceeded}]", "waits"},
	{"Deployment.extensions", "replicas: 1", "replicas: 1, updatedReplicas: 1", "waits"},
	{"StatefulSet.apps", "replicas: 2", "replicas: 2, readyReplicas: 2, updatedReplicas: 2, currentRevision: b, updateRevision: b", "ready"},
	{"StatefulSet.apps", "replicas: 2", "replicas: 2, readyReplicas: 1, updatedReplicas: 2, currentRevision: b, updateRevision: b", "waits"},
	{"StatefulSet.apps", "replicas: 2", "replicas: 2, readyReplicas: 2, updatedReplicas: 2, currentRevision: a, updateRevision: b", "waits"},
	{"StatefulSet.apps", "replicas: 1", "replicas: 2, readyReplicas: 2, updatedReplicas: 2", "waits"},
	{"StatefulSet.apps", "replicas: 0", "currentRevision: a, updateRevision: b", "ready"},
	{"StatefulSet.apps", "replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}", "replicas: 3, readyReplicas: 3, updatedReplicas: 1, currentRevision: a, updateRevision: b", "ready"},
	{"StatefulSet.apps", "replicas: 3, updateStrategy: {rollingUpdate: {partition: 1}}", "replicas: 3, readyReplicas: 3, updatedReplicas: 1", "waits"},
	{"StatefulSet.apps", "replicas: 1, updateStrategy: {type: OnDelete}", "replicas: 1, readyReplicas: 1, currentRevision: a, updateRevision: b", "ready"},
	{"StatefulSet.apps", "replicas: 1, updateStrategy: {type: OnDelete}", "replicas: 1", "waits"},
	{"DaemonSet.apps", "", daemons + "updatedNumberScheduled: 2", "ready"},
	{"DaemonSet.apps", "", daemons + "updatedNumberScheduled: 1", "waits"},
	{"DaemonSet.apps", "", "desiredNumberScheduled: 0, currentNumberScheduled: 0, numberReady: 0", "ready"}, // no node matches
	{"ReplicationController", "replicas: 2", "replicas: 2, availableReplicas: 2", "ready"},
	{"ReplicationController", "replicas: 2", "replicas: 2, availableReplicas: 1", "waits"},
}

func TestAWorkloadIsJudgedOnlyOnThePresentGeneration(t *testing.T) {
	for _, c := range workloads {
		o := object(c.kind, fmt.Sprintf("spec: {%s}, status: {%s}", c.spec, c.status))
		for observed, want := range map[string]string{"2": c.want, "1": "waits", "": "waits"} {
			reading := Reading{Object: testkit.With(o, "status.observedGeneration", observed)}
			require.Equal(t, want, outcome(ruleOf(c.kind).Judge(reading)), "%v, observed %q", c, observed)
		}
	}
}

func TestEachKindIsReadyByItsOwnRule(t *testing.T) {
	for _, c := range []struct{ kind, fields, want string }{
		{"Pod", "status: {phase: Pending}", "waits"},
		{"Pod", "status: {phase: Running, conditions: [{type: Ready, status: 'False'}]}", "waits"},
		{"Pod", "status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}", "ready"}, // older kubelets report no generation
		{"Pod", "status: {phase: Running, conditions: [{type: Ready, status: 'True', observedGeneration: 1}]}", "waits"},
		{"Pod", "status: {phase: Succeeded, conditions: [{type: Ready, status: 'False'}]}", "ready"},
		{"Pod", "status: {phase: Failed}", "fails"},
		{"Job.batch", "status: {active: 1, failed: 3}", "waits"},
		{"Job.batch", "status: {succeeded: 1, conditions: [{type: SuccessCriteriaMet, status: 'True'}]}", "waits"},
		{"Job.batch", "status: {conditions: [{type: Failed, status: 'False'}, {type: Complete, status: 'True'}]}", "ready"},
		{"Job.batch", "spec: {suspend: true}", "ready"},
		{"Job.batch", "spec: {suspend: false}, status: {conditions: [{type: Suspended, status: 'True'}]}", "waits"},
		{"Job.batch", "status: {conditions: [{type: Failed, status: 'True', reason: BackoffLimitExceeded}]}", "fails"},
		{"Job.batch", "status: {conditions: [{type: FailureTarget, status: 'True', reason: DeadlineExceeded}]}", "fails"},
		{"PersistentVolume", "status: {phase: Available}", "ready"},
		{"PersistentVolume", "status: {phase: Bound}", "ready"},
		{"PersistentVolume", "status: {phase: Pending}", "waits"},
		{"PersistentVolume", "status: {phase: Failed}", "fails"},
		{"ResourceQuota", "spec: {hard: {cpu: '1'}}, status: {hard: {cpu: 1000m}}", "ready"},
		{"ResourceQuota", "spec: {hard: {cpu: '2'}}, status: {hard: {cpu: '1'}}", "waits"},
		{"ResourceQuota", "spec: {hard: {pods: '0'}}, status: {}", "waits"},
		{"ResourceQuota", "spec: {}, status: {}", "ready"},
		{"Secret", "type: Opaque", "ready"},
		{"Secret", token + ", data: {extra: eA==}", "waits"},
		{"Secret", token + ", data: {token: eA==}", "ready"},
	} {
		require.Equal(t, c.want, outcome(ruleOf(c.kind).Judge(Reading{Object: object(c.kind, c.fields)})), c)
	}
	for secrets, want := range map[string]string{"[]": "waits", "[{name: registry}]": "waits", "[{name: web-token-x2v9q}]": "ready"} {
		require.Equal(t, want, outcome(HasToken.Judge(Reading{Object: object("ServiceAccount", "secrets: "+secrets)})), secrets)
	}
}

func TestSomeKindsAreJudgedWithRelatedObjects(t *testing.T) {
	const (
		selects = "spec: {selector: {app: web}}"
		address = "status: {loadBalancer: {ingress: [{hostname: lb}]}}"
		unready = "{endpoints: [{conditions: {ready: false}}]}"
		pending = "spec: {storageClassName: fast}, status: {phase: Pending}"
		blind   = "null"
	)
	routes := func(backend string) string {
		return address + ", spec: {rules: [{http: {paths: [{backend: " + backend + "}]}}]}"
	}
	for _, c := range []struct{ kind, fields, related, want string }{
		{"Service", selects, "[{endpoints: [{conditions: {ready: true}}]}]", "ready"},
		{"Service", selects, "[{endpoints: [{conditions: {}}]}]", "ready"}, // the API says to take unknown for ready
		{"Service", selects, "[{endpoints: [{conditions: {ready: true}}]}, " + unready + "]", "waits"},
		{"Service", selects, "[{endpoints: [{conditions: {ready: false, terminating: true}}]}]", "ready"},
		{"Service", selects, "[{endpoints: null}]", "ready"},
		{"Service", selects, "[]", "lingers"},
		{"Service", selects, blind, "ready"},
		{"Service", "spec: {type: LoadBalancer}, status: {loadBalancer: {}}", "[]", "waits"},
		{"Service", "spec: {type: LoadBalancer}, " + address, "[]", "ready"},
		{"Service", "spec: {type: LoadBalancer, selector: {app: web}}, " + address, "[" + unready + "]", "waits"},
		{"Ingress.networking.k8s.io", "status: {loadBalancer: {}}", "[]", "waits"},
		{"Ingress.networking.k8s.io", routes("{service: {name: api}}"), "[{metadata: {name: api}}]", "ready"},
		{"Ingress.networking.k8s.io", routes("{service: {name: api}}"), "[{metadata: {name: other}}]", "warns"},
		{"Ingress.networking.k8s.io", routes("{service: {name: api}}"), blind, "ready"},
		{"Ingress.networking.k8s.io", routes("{service: {name: redirect, port: {name: use-annotation}}}"), "[]", "ready"},
		{"Ingress.networking.k8s.io", routes("{resource: {kind: Bucket, name: assets}}"), "[]", "ready"},
		{"Ingress.extensions", routes("{serviceName: api}"), "[]", "warns"},
		{"PersistentVolumeClaim", "status: {phase: Bound}", "[]", "ready"},
		{"PersistentVolumeClaim", "status: {phase: Lost}", "[]", "fails"},
		{"PersistentVolumeClaim", pending, "[{volumeBindingMode: WaitForFirstConsumer}]", "ready"},
		{"PersistentVolumeClaim", pending, "[{volumeBindingMode: Immediate}]", "waits"},
		{"PersistentVolumeClaim", pending, "[]", "waits"},
		{"PersistentVolumeClaim", pending, blind, "warns"},
	} {
		reading := Reading{Object: object(c.kind, c.fields), Related: tree.List(testkit.Value(c.related)), Blind: c.related == blind}
		require.Equal(t, c.want, outcome(ruleOf(c.kind).Judge(reading)), c)
	}
}

func TestAServiceAsksForItsOwnEndpointsIfItSelectsPods(t *testing.T) {
	q := ruleOf("Service").Related(object("Service", "spec: {selector: {app: other}}"))
	require.Equal(t, []string{"endpointslices", "shop", "kubernetes.io/service-name=web"}, []string{q.Plural, q.Namespace, q.Labels})
	// A StatefulSet's pods need their headless Service before they can become ready.
	for _, spec := range []string{"{}", "{selector: {}}", "{selector: {app: web}, clusterIP: None}", "{selector: {app: web}, type: ExternalName}"} {
		service := object("Service", "spec: "+spec)
		require.Nil(t, ruleOf("Service").Related(service), spec)
		require.Zero(t, ruleOf("Service").Judge(Reading{Object: service}), spec)
	}
}

func TestRulesAndTimeoutsGoByGroupAndKind(t *testing.T) {
	for kind, minutes := range map[string]time.Duration{"PersistentVolume": 5, "PersistentVolumeClaim": 5, "ResourceQuota": 1, "Secret": 1} {
		require.Equal(t, minutes*time.Minute, ruleOf(kind).Timeout, kind)
	}
	for _, kind := range []string{"ConfigMap", "Service.serving.knative.dev", "Job.batch.volcano.sh"} {
		require.Nil(t, ruleOf(kind).Judge, kind)
	}
}

func TestAnyKindCanBeJudgedByKstatus(t *testing.T) {
	for status, want := range map[string]string{
		"":                      "ready",
		"observedGeneration: 1": "waits",
		"conditions: [{type: Ready, status: 'False'}]":                         "waits",
		"conditions: [{type: Stalled, status: 'True'}]":                        "fails",
		"conditions: [{type: Stalled, status: 'True', observedGeneration: 1}]": "waits",
	} {
		require.Equal(t, want, outcome(Current.Judge(Reading{Object: object("Widget.example.com", "status: {"+status+"}")})), status)
	}
}

func TestADeletionNamesWhatHoldsIt(t *testing.T) {
	require.Equal(t, "waits", outcome(Gone.Judge(Reading{Object: object("Pod", "")})))
	held := testkit.Object(`{metadata: {finalizers: [example.com/keep]}, spec: {finalizers: [kubernetes]},
		status: {conditions: [{type: NamespaceContentRemaining, status: 'True', message: 2 pods remain}]}}`)
	require.Regexp(t, "example.com/keep, kubernetes.*2 pods remain", Gone.Judge(Reading{Object: held}).Missing)
}

func TestKstatusDoesNotTrustAConditionOfAnOlderGeneration(t *testing.T) {
	o := object("Certificate.cert-manager.io", "status: {conditions: [{type: Ready, status: 'True', observedGeneration: 1}]}")
	require.Equal(t, "waits", outcome(Current.Judge(Reading{Object: o})))
}

func TestAJobThatGivesNoReasonHasStillFailed(t *testing.T) {
	o := object("Job.batch", "status: {conditions: [{type: Failed, status: 'True'}]}")
	require.NotNil(t, Waiter{}.Check(t.Context(), query("batch", "Job", "jobs", o).Ref, o, Rule{Judge: job, untilGone: true}))
}

func TestAnIngressWarnsOfAMissingDefaultBackend(t *testing.T) {
	o := object("Ingress.networking.k8s.io", "spec: {defaultBackend: {service: {name: api}}}, status: {loadBalancer: {ingress: [{hostname: lb}]}}")
	require.Equal(t, "warns", outcome(ingress(Reading{Object: o})))
}

func TestWaitForComparesNullAsJSONSpellsIt(t *testing.T) {
	require.Equal(t, "ready", outcome(waitFor(t, "jsonpath={.status.error}=null", object("Widget.example.com", "status: {error: null}"))))
}
