package ready

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/plumbline-dev/plumbline/internal/cluster"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Cause is the likely reason why an object is not ready.
type Cause struct {
	Pod            string // empty if it lies with the object itself
	Reason, Detail string
}

// Brief is for the status line.
func (c Cause) Brief() string { return joined(" ", c.Pod, c.Reason) }

func (c Cause) String() string {
	if c.Pod != "" {
		return joined(": ", "pod "+c.Pod, c.Reason, c.Detail)
	}
	return joined(": ", c.Reason, c.Detail)
}

// mostPods bounds the cost of explaining a large workload.
const mostPods = 200

// PodsOf selects the pods of a workload or a Service, or is nil.
func PodsOf(object tree.Object) *cluster.Query {
	source := tree.Map(object, "spec", "selector")
	if source["matchLabels"] == nil && source["matchExpressions"] == nil {
		source = tree.Object{"matchLabels": source}
	}
	var selector metav1.LabelSelector
	if runtime.DefaultUnstructuredConverter.FromUnstructured(source, &selector) != nil || object["kind"] == "PersistentVolumeClaim" {
		return nil
	}
	labels, err := metav1.LabelSelectorAsSelector(&selector)
	if err != nil || labels.Empty() {
		return nil
	}
	q := query("", "Pod", "pods", object)
	q.Labels, q.Limit = labels.String(), mostPods
	return q
}

func warningsAbout(object tree.Object) *cluster.Query {
	q := query("", "Event", "events", object)
	q.Namespace = cmp.Or(q.Namespace, "default") // where a cluster-scoped object's events go
	q.Fields = "type=Warning,involvedObject.uid=" + tree.String(object, "metadata", "uid")
	return q
}

// worstPod returns the newest pod that is in trouble, or else the newest that is not ready.
// The newest is the likeliest to be of the present generation.
func worstPod(pods []any) tree.Object {
	var unready tree.Object
	for _, item := range newestFirst(pods, func(p any) string { return tree.String(p, "metadata", "creationTimestamp") }) {
		p := tree.Map(item)
		switch {
		case tree.Get(p, "metadata", "deletionTimestamp") != nil || pod(Reading{Object: p}).Missing == "":
		case troubleOf(p).Reason != "":
			return p
		case unready == nil:
			unready = p
		}
	}
	return unready
}

func newestFirst(items []any, time func(any) string) []any {
	return slices.SortedStableFunc(slices.Values(items), func(a, b any) int { return strings.Compare(time(b), time(a)) })
}

// troubleOf reads a pod's own account of itself.
func troubleOf(pod tree.Object) Cause {
	name, status := tree.String(pod, "metadata", "name"), tree.Map(pod, "status")
	for _, container := range slices.Concat(tree.List(status, "initContainerStatuses"), tree.List(status, "containerStatuses")) {
		exit := func(end tree.Object) string {
			if count(end, "exitCode") == 0 {
				return ""
			}
			text := fmt.Sprintf("container %s exited with code %d", tree.String(container, "name"), count(end, "exitCode"))
			if reason := tree.String(end, "reason"); reason != "" && reason != "Error" {
				text += " (" + reason + ")"
			}
			return joined(": ", text, strings.TrimSpace(tree.String(end, "message")))
		}
		if text := exit(tree.Map(container, "state", "terminated")); text != "" {
			return Cause{name, "Error", text}
		}
		held := tree.Map(container, "state", "waiting")
		if reason := tree.String(held, "reason"); reason != "" && reason != "ContainerCreating" && reason != "PodInitializing" {
			return Cause{name, reason, cmp.Or(exit(tree.Map(container, "lastState", "terminated")), tree.String(held, "message"))}
		}
	}
	if c := conditionOf(pod, "PodScheduled"); c.status == "False" {
		return Cause{name, c.reason, c.message}
	}
	return Cause{name, tree.String(status, "reason"), tree.String(status, "message")}
}

// causeOf finds out as much as find can read. It returns the zero Cause if nothing is amiss.
func causeOf(object tree.Object, find func(*cluster.Query) []any) Cause {
	if c := conditionOf(object, "ReplicaFailure"); c.holds() {
		return Cause{Reason: c.reason, Detail: c.message}
	}
	suspect := object
	if object["kind"] != "Pod" {
		suspect = worstPod(find(PodsOf(object)))
	}
	if suspect != nil {
		trouble := troubleOf(suspect)
		if trouble.Reason == "" {
			trouble.Reason, trouble.Detail = latestWarning(find(warningsAbout(suspect)))
		}
		if trouble.Reason != "" {
			return trouble
		}
	}
	reason, detail := latestWarning(find(warningsAbout(object)))
	return Cause{Reason: reason, Detail: detail}
}

func latestWarning(events []any) (reason, message string) {
	for _, event := range newestFirst(events, func(e any) string { return cmp.Or(tree.String(e, "lastTimestamp"), tree.String(e, "eventTime")) }) {
		return tree.String(event, "reason"), tree.String(event, "message")
	}
	return "", ""
}
