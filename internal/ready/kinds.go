package ready

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/plumbline-dev/plumbline/internal/cluster"
	"github.com/plumbline-dev/plumbline/internal/shape"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

var rules = map[string]Rule{
	"Deployment.apps":           {Judge: observed(deployment)},
	"Deployment.extensions":     {Judge: observed(deployment)},
	"StatefulSet.apps":          {Judge: observed(statefulSet)},
	"DaemonSet.apps":            {Judge: observed(current)},
	"DaemonSet.extensions":      {Judge: observed(current)},
	"ReplicationController":     {Judge: observed(replicationController)},
	"Pod":                       {Judge: pod},
	"Job.batch":                 {Judge: job},
	"Service":                   {Judge: service, Related: endpointSlices},
	"Ingress.networking.k8s.io": {Judge: ingress, Related: services},
	"Ingress.extensions":        {Judge: ingress, Related: services},
	"PersistentVolume":          {Judge: volume, Timeout: 5 * time.Minute},
	"PersistentVolumeClaim":     {Judge: claim, Related: storageClass, Timeout: 5 * time.Minute},
	"ResourceQuota":             {Judge: quota, Timeout: time.Minute},
	"Secret":                    {Judge: secret, Timeout: time.Minute},
}

// For returns a kind's own rule, or the zero Rule.
func For(kind schema.GroupKind) Rule { return rules[kind.String()] }

// Succeeded is the rule for a Pod that is run to its end.
var Succeeded = Rule{Judge: func(r Reading) Verdict {
	if verdict := pod(r); verdict.Failed || tree.String(r.Object, "status", "phase") == "Succeeded" {
		return verdict
	}
	return waiting("it has not finished yet")
}}

// HasToken is the rule for a ServiceAccount before Kubernetes 1.24.
var HasToken = Rule{Timeout: 5 * time.Minute, Judge: func(r Reading) Verdict {
	if slices.ContainsFunc(tree.List(r.Object, "secrets"), func(s any) bool { return strings.Contains(tree.String(s, "name"), "-token-") }) {
		return Verdict{}
	}
	return waiting("it has no token yet")
}}

// observed is for kinds whose controller always reports the generation that it has seen.
func observed(judge func(Reading) Verdict) func(Reading) Verdict {
	return func(r Reading) Verdict {
		if trails(count(r.Object, "status", "observedGeneration"), r.Object) {
			return unobserved
		}
		return judge(r)
	}
}

func deployment(r Reading) Verdict {
	want, status := count(r.Object, "spec", "replicas"), tree.Map(r.Object, "status")
	updated, old := count(status, "updatedReplicas"), count(status, "replicas")-count(status, "updatedReplicas")
	// The status does not say which of the available pods are new.
	available := min(updated, max(0, count(status, "availableReplicas")-old))
	var verdict Verdict
	switch {
	case tree.Get(r.Object, "spec", "paused") == true:
		return verdict
	case available < want:
		verdict = waiting("%d/%d ready", available, want)
	case old > 0:
		verdict = waiting("%d old pods remain", old)
	default:
		return verdict
	}
	// A missed deadline is no failure: the rollout goes on, and may yet finish.
	if conditionOf(r.Object, "Progressing").reason == "ProgressDeadlineExceeded" {
		verdict.Missing += ", past its progress deadline"
	}
	return verdict
}

func statefulSet(r Reading) Verdict {
	want, status := count(r.Object, "spec", "replicas"), tree.Map(r.Object, "status")
	strategy := tree.Map(r.Object, "spec", "updateStrategy")
	partition := count(strategy, "rollingUpdate", "partition")
	switch ready, updated := count(status, "readyReplicas"), count(status, "updatedReplicas"); {
	case ready < want:
		return waiting("%d/%d ready", ready, want)
	case count(status, "replicas") > want:
		return waiting("%d surplus pods remain", count(status, "replicas")-want)
	case strategy["type"] == "OnDelete":
	case updated < want-partition, partition == 0 && want > 0 && status["currentRevision"] != status["updateRevision"]:
		return waiting("%d/%d updated", updated, want-partition)
	}
	return Verdict{}
}

func replicationController(r Reading) Verdict {
	if want, available := count(r.Object, "spec", "replicas"), count(r.Object, "status", "availableReplicas"); available != want {
		return waiting("%d/%d ready", available, want)
	}
	return Verdict{}
}

func pod(r Reading) Verdict {
	switch ready := conditionOf(r.Object, "Ready"); {
	case tree.String(r.Object, "status", "phase") == "Succeeded":
	case tree.String(r.Object, "status", "phase") == "Failed":
		return failed("it has failed")
	case ready.stale:
		return unobserved
	case !ready.holds():
		return waiting("0/1 ready")
	}
	return Verdict{}
}

func job(r Reading) Verdict {
	for _, kind := range []string{"Failed", "FailureTarget"} {
		if c := conditionOf(r.Object, kind); c.holds() {
			return failed(cmp.Or(c.String(), "it has failed"))
		}
	}
	if conditionOf(r.Object, "Complete").holds() || tree.Get(r.Object, "spec", "suspend") == true {
		return Verdict{}
	}
	return waiting("%d/%d complete", count(r.Object, "status", "succeeded"), max(1, count(r.Object, "spec", "completions")))
}

func query(group, kind, plural string, near tree.Object) *cluster.Query {
	resource := cluster.Resource{Kind: schema.GroupVersionKind{Group: group, Version: "v1", Kind: kind}, Plural: plural, Namespaced: near != nil}
	return &cluster.Query{Ref: cluster.Ref{Resource: resource, Namespace: tree.String(near, "metadata", "namespace")}}
}

func endpointSlices(service tree.Object) *cluster.Query {
	spec := tree.Map(service, "spec")
	if tree.IsZero(spec["selector"]) || spec["clusterIP"] == "None" || spec["type"] == "ExternalName" {
		return nil
	}
	q := query("discovery.k8s.io", "EndpointSlice", "endpointslices", service)
	q.Labels = "kubernetes.io/service-name=" + tree.String(service, "metadata", "name")
	return q
}

func lacksAddress(object tree.Object) bool {
	return len(tree.List(object, "status", "loadBalancer", "ingress")) == 0
}

var noAddress = waiting("its load balancer has no address yet")

// controllersTurn is ample for a controller that acts on every new object, if there is one.
const controllersTurn = 500 * time.Millisecond

func service(r Reading) Verdict {
	if tree.String(r.Object, "spec", "type") == "LoadBalancer" && lacksAddress(r.Object) {
		return noAddress
	}
	if endpointSlices(r.Object) != nil && len(r.Related) == 0 && !r.Blind {
		return Verdict{Missing: "its endpoints are not listed yet", Grace: controllersTurn}
	}
	var total, ready int
	for _, slice := range r.Related {
		for _, endpoint := range tree.List(slice, "endpoints") {
			if tree.Get(endpoint, "conditions", "terminating") == true {
				continue
			}
			if total++; tree.Get(endpoint, "conditions", "ready") != false {
				ready++
			}
		}
	}
	if ready < total {
		return waiting("%d/%d endpoints ready", ready, total)
	}
	return Verdict{}
}

func services(ingress tree.Object) *cluster.Query {
	q := query("", "Service", "services", ingress)
	q.MetadataOnly = true
	return q
}

// benefitOfDoubt is given to what may be about to exist, or cannot be seen.
const benefitOfDoubt = 10 * time.Second

func ingress(r Reading) Verdict {
	if lacksAddress(r.Object) {
		return noAddress
	}
	backends := []any{tree.Get(r.Object, "spec", "defaultBackend")}
	for _, rule := range tree.List(r.Object, "spec", "rules") {
		for _, path := range tree.List(rule, "http", "paths") {
			backends = append(backends, tree.Get(path, "backend"))
		}
	}
	for _, backend := range backends {
		name := tree.String(backend, "service", "name") + tree.String(backend, "serviceName")
		// Some controllers take this port name to mean an action that an annotation describes.
		isAction := tree.String(backend, "service", "port", "name") == "use-annotation"
		exists := slices.ContainsFunc(r.Related, func(s any) bool { return tree.String(s, "metadata", "name") == name })
		if name != "" && !exists && !isAction && !r.Blind {
			text := fmt.Sprintf("its Service %s does not exist", name)
			return Verdict{Missing: text, Grace: benefitOfDoubt, Warning: text}
		}
	}
	return Verdict{}
}

func volume(r Reading) Verdict {
	switch phase := tree.String(r.Object, "status", "phase"); phase {
	case "Available", "Bound":
		return Verdict{}
	case "Failed":
		return failed(joined(": ", "it has failed", tree.String(r.Object, "status", "message")))
	default:
		return waiting("it is %s, not Available or Bound", phase)
	}
}

func storageClass(claim tree.Object) *cluster.Query {
	q := query("storage.k8s.io", "StorageClass", "storageclasses", nil)
	if q.Name = tree.String(claim, "spec", "storageClassName"); q.Name == "" || tree.String(claim, "status", "phase") == "Bound" {
		return nil
	}
	return q
}

func claim(r Reading) Verdict {
	switch phase := tree.String(r.Object, "status", "phase"); {
	case phase == "Bound", len(r.Related) > 0 && tree.String(r.Related[0], "volumeBindingMode") == "WaitForFirstConsumer":
		return Verdict{}
	case phase == "Lost":
		return failed("it has lost its volume")
	case r.Blind:
		const warning = "it is not bound, and its StorageClass cannot be read to see whether it waits for a pod"
		return Verdict{Missing: "it is not bound yet", Grace: benefitOfDoubt, Warning: warning}
	}
	return waiting("it is not bound yet")
}

var quantities = &shape.Type{Kind: shape.Object, DropsEmpty: true, Elem: &shape.Type{Kind: shape.Quantity}}

func quota(r Reading) Verdict {
	if !quantities.Equal(tree.Get(r.Object, "spec", "hard"), tree.Get(r.Object, "status", "hard")) {
		return waiting("its limits are not in force yet")
	}
	return Verdict{}
}

func secret(r Reading) Verdict {
	if r.Object["type"] == "kubernetes.io/service-account-token" && tree.Get(r.Object, "data", "token") == nil {
		return waiting("it has no token yet")
	}
	return Verdict{}
}
