package plan

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/plumbline-dev/plumbline/internal/shape"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// LastApplied is kubectl's copy of a whole object, a Secret's data included.
const LastApplied = "kubectl.kubernetes.io/last-applied-configuration"

const restartedAt = "kubectl.kubernetes.io/restartedAt"

// bookkeeping are annotations that kubectl adds without anybody meaning to change the object.
var bookkeeping = []string{LastApplied, restartedAt, "kubernetes.io/change-cause"}

// union is a struct in which some fields exclude others. A merge alone would keep the field that
// a default or a hand edit put there, and the server would refuse the result.
type union struct {
	oneOf []string
	// allBut makes every field but these one of oneOf.
	allBut []string
	// onlyIf maps a field to the value of "type" that allows it.
	onlyIf map[string]string
}

var rollingUpdate = union{onlyIf: map[string]string{"rollingUpdate": "RollingUpdate"}}

var localhostProfile = union{onlyIf: map[string]string{"localhostProfile": "Localhost"}}

// unions is keyed by the name of the built-in type.
var unions = map[string]union{
	"DeploymentStrategy":        rollingUpdate,
	"DaemonSetUpdateStrategy":   rollingUpdate,
	"StatefulSetUpdateStrategy": rollingUpdate,
	"SeccompProfile":            localhostProfile,
	"AppArmorProfile":           localhostProfile,
	"EnvVar":                    {oneOf: []string{"value", "valueFrom"}},
	"Probe":                     {oneOf: []string{"exec", "httpGet", "tcpSocket", "grpc"}},
	"PodDisruptionBudgetSpec":   {oneOf: []string{"minAvailable", "maxUnavailable"}},
	"WebhookClientConfig":       {oneOf: []string{"url", "service"}},
	"IngressBackend":            {oneOf: []string{"service", "resource"}},
	"EnvVarSource":              {allBut: []string{}},
	"LifecycleHandler":          {allBut: []string{}},
	"Volume":                    {allBut: []string{"name"}},
	"PodResourceClaim":          {allBut: []string{"name"}},
}

func (u union) isMember(name string) bool {
	return slices.Contains(u.oneOf, name) || u.allBut != nil && !slices.Contains(u.allBut, name)
}

// rivals returns the fields of live that cannot stand beside those of desired.
func rivals(t *shape.Type, desired, live tree.Object) []string {
	u := unions[t.Name]
	chosen := slices.ContainsFunc(tree.Keys(desired), u.isMember)
	return slices.DeleteFunc(tree.Keys(live), func(name string) bool {
		needs, conditional := u.onlyIf[name]
		kind := tree.String(desired, "type")
		excluded := chosen && u.isMember(name) || conditional && kind != "" && kind != needs
		return desired[name] != nil || !excluded
	})
}

// mirrors maps "Type.field" to the sibling from which the server restores the field when it is removed.
var mirrors = map[string]string{"PodSpec.serviceAccountName": "serviceAccount", "PodSpec.serviceAccount": "serviceAccountName"}

var claimSize = tree.Fields("spec", "resources", "requests", "storage")

// grewByHand reports whether f is a claim's size that is now larger, which the server cannot undo.
func grewByHand(kind schema.GroupKind, f field) bool {
	return kind.String() == "PersistentVolumeClaim" && f.path.HasPrefix(claimSize) && f.typ.Exceeds(f.live, f.declared)
}

// ranToItsEnd reports whether an object that is gone had finished, or is of a sort that is
// cleaned away when it does.
func ranToItsEnd(in Input) bool {
	holds := func(kind string) bool {
		return slices.ContainsFunc(tree.List(in.Recorded, "status", "conditions"), func(condition any) bool {
			return tree.String(condition, "type") == kind && strings.EqualFold(tree.String(condition, "status"), "true")
		})
	}
	if in.Unfinished {
		return false // nobody saw it succeed, so it is to be retried
	}
	switch in.Kind.String() {
	case "Job.batch":
		return tree.Get(in.Recorded, "spec", "ttlSecondsAfterFinished") != nil || holds("Complete") || holds("Failed")
	case "Pod":
		policy := tree.String(in.Recorded, "spec", "restartPolicy")
		return policy == "Never" || policy == "OnFailure"
	}
	return false
}
