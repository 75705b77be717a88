// Package quota works out whether an object that a ResourceQuota refused would fit once its predecessor is gone.
package quota

import (
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	podresource "k8s.io/component-helpers/resource"

	"github.com/plumbline-dev/plumbline/internal/tree"
)

var shifters = map[string]bool{
	"ResourceQuota": true, "Pod": true, "PersistentVolumeClaim": true, "Service": true, "ReplicationController": true,
	"Deployment.apps": true, "StatefulSet.apps": true, "DaemonSet.apps": true, "ReplicaSet.apps": true, "Job.batch": true,
}

// IsShiftedBy reports whether a change to an object of that kind may leave more room in a quota.
func IsShiftedBy(kind schema.GroupKind) bool { return shifters[kind.String()] }

var figures = regexp.MustCompile(`requested: (\S+), used: (\S+), limited: (\S+)`)

// StillExceeded reports whether the server's refusal is bound to stand after predecessor is deleted.
// Where it cannot tell what the predecessor holds, it takes that to be all that is in use.
func StillExceeded(refusal string, predecessor tree.Object) bool {
	found := figures.FindStringSubmatch(refusal)
	if found == nil {
		return false
	}
	used, limits := quantities(found[2]), quantities(found[3])
	for name, needed := range quantities(found[1]) {
		if own, known := held(predecessor, name); known && own.Cmp(used[name]) < 0 {
			needed.Add(used[name])
			needed.Sub(own)
		}
		if limit, limited := limits[name]; limited && needed.Cmp(limit) > 0 {
			return true
		}
	}
	return false
}

// quantities reads a list such as "pods=1,requests.cpu=500m".
func quantities(list string) map[string]resource.Quantity {
	byName := map[string]resource.Quantity{}
	for entry := range strings.SplitSeq(list, ",") {
		name, text, _ := strings.Cut(entry, "=")
		if quantity, err := resource.ParseQuantity(text); err == nil {
			byName[name] = quantity
		}
	}
	return byName
}

// held is how much of a quota's entry an object takes up.
func held(object tree.Object, name string) (amount resource.Quantity, known bool) {
	if strings.HasPrefix(name, "count/") {
		return count(1), true
	}
	if object["apiVersion"] != "v1" {
		return amount, false
	}
	switch object["kind"] {
	case "Pod":
		return heldAs(object, name, heldByPod)
	case "PersistentVolumeClaim":
		return heldAs(object, name, heldByClaim)
	case "Service":
		return heldAs(object, name, heldByService)
	}
	return count(1), true
}

func heldAs[T any](object tree.Object, name string, heldBy func(*T, string) (resource.Quantity, bool)) (resource.Quantity, bool) {
	var typed T
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object, &typed); err != nil {
		return resource.Quantity{}, false
	}
	return heldBy(&typed, name)
}

func heldByPod(pod *corev1.Pod, name string) (resource.Quantity, bool) {
	if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		return count(0), true
	}
	if name == "pods" {
		return count(1), true
	}
	options := podresource.PodResourcesOptions{UseStatusResources: true}
	if name, isLimit := strings.CutPrefix(name, "limits."); isLimit {
		return podresource.PodLimits(pod, options)[corev1.ResourceName(name)], true
	}
	return podresource.PodRequests(pod, options)[corev1.ResourceName(strings.TrimPrefix(name, "requests."))], true
}

func heldByClaim(claim *corev1.PersistentVolumeClaim, name string) (resource.Quantity, bool) {
	if class, entry, byClass := strings.Cut(name, ".storageclass.storage.k8s.io/"); byClass {
		if claim.Spec.StorageClassName == nil {
			return count(0), claim.Annotations[corev1.BetaStorageClassAnnotation] == ""
		}
		if *claim.Spec.StorageClassName != class {
			return count(0), true
		}
		name = entry
	}
	if name != "requests.storage" {
		return count(1), name == "persistentvolumeclaims"
	}
	requested, allocated := *claim.Spec.Resources.Requests.Storage(), *claim.Status.AllocatedResources.Storage()
	if allocated.Cmp(requested) > 0 {
		return allocated, true
	}
	return requested, true
}

func heldByService(service *corev1.Service, name string) (resource.Quantity, bool) {
	switch name {
	case "services.nodeports":
		ports := 0
		for _, port := range service.Spec.Ports {
			if port.NodePort != 0 {
				ports++
			}
		}
		return count(ports), true
	case "services.loadbalancers":
		if service.Spec.Type != corev1.ServiceTypeLoadBalancer {
			return count(0), true
		}
	}
	return count(1), true
}

func count(n int) resource.Quantity { return *resource.NewQuantity(int64(n), resource.DecimalSI) }
