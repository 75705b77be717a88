package plan

import (
	"slices"
	"strings"

	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Immutable is a field of a built-in kind that the server does not let change.
type Immutable struct {
	Path string // dotted; * matches any item
	// Except are the paths below Path that can change.
	Except []string
	// Default is what the server fills in for an omitted field, if always the same.
	Default any
	// Assigned says that the server chooses a value for an omitted field, so the live one will do.
	Assigned bool
	// SettableOnce says that the field can change while it is empty.
	SettableOnce bool
	// Unless says when the field can change after all.
	Unless func(declared, live tree.Object) bool
	// Reads is the declared field that Unless goes by. While that is unknown, so is the answer.
	Reads string
}

func fixed(paths ...string) []Immutable {
	rows := make([]Immutable, len(paths))
	for i, path := range paths {
		rows[i] = Immutable{Path: path}
	}
	return rows
}

func under(prefix, names string) []string {
	paths := strings.Fields(names)
	for i := range paths {
		paths[i] = prefix + "." + paths[i]
	}
	return paths
}

// Immutables lists the immutable fields by "Kind.group". A test tries each row on a real server.
// A change to a field that is missing here is refused by the server, which loses nothing; so
// volumes, claims and CRDs, whose replacement loses data, have no rows beyond the official provider's.
var Immutables = map[string][]Immutable{
	"ConfigMap": sealedData("data", "binaryData"),
	"Secret":    append(sealedData("data"), Immutable{Path: "type", Default: "Opaque"}),
	"Service": {{Path: "spec.clusterIP", Assigned: true, Reads: "spec.type", Unless: func(declared, live tree.Object) bool {
		return tree.String(declared, "spec", "type") == "ExternalName" || tree.String(live, "spec", "type") == "ExternalName"
	}}},
	"ResourceQuota": fixed("spec.scopes"),
	"PersistentVolumeClaim": append(fixed("spec.accessModes", "spec.selector"),
		Immutable{Path: "spec.storageClassName", Assigned: true, SettableOnce: true},
		Immutable{Path: "spec.volumeName", Assigned: true, SettableOnce: true}),
	"PersistentVolume": fixed(under("spec", `awsElasticBlockStore azureDisk azureFile cephfs cinder csi fc flexVolume
		flocker gcePersistentDisk glusterfs hostPath iscsi local nfs photonPersistentDisk portworxVolume quobyte rbd
		scaleIO storageos vsphereVolume`)...),
	"Pod": {{Path: "spec", Except: []string{
		"containers.*.image", "initContainers.*.image", "activeDeadlineSeconds", "tolerations", "schedulingGates",
	}}},

	"Deployment.apps": fixed("spec.selector"),
	"DaemonSet.apps":  fixed("spec.selector"),
	"ReplicaSet.apps": fixed("spec.selector"),
	"StatefulSet.apps": append(fixed(under("spec", "selector serviceName volumeClaimTemplates")...),
		Immutable{Path: "spec.podManagementPolicy", Default: "OrderedReady"}),
	"ControllerRevision.apps": fixed("data"),
	"Job.batch": append(fixed(under("spec", "selector template podFailurePolicy successPolicy backoffLimitPerIndex managedBy")...),
		Immutable{Path: "spec.completionMode", Default: "NonIndexed"},
		Immutable{Path: "spec.completions", Default: int64(1), Reads: "spec.parallelism", Unless: func(declared, live tree.Object) bool {
			spec := tree.Map(declared, "spec")
			return tree.String(live, "spec", "completionMode") == "Indexed" && tree.Equal(spec["completions"], spec["parallelism"])
		}}),

	"RoleBinding.rbac.authorization.k8s.io":        fixed("roleRef"),
	"ClusterRoleBinding.rbac.authorization.k8s.io": fixed("roleRef"),
	"StorageClass.storage.k8s.io": append(fixed("parameters", "provisioner"),
		Immutable{Path: "reclaimPolicy", Default: "Delete"},
		Immutable{Path: "volumeBindingMode", Default: "Immediate"}),
	"CSIDriver.storage.k8s.io": {
		{Path: "spec.attachRequired", Default: true},
		{Path: "spec.volumeLifecycleModes", Default: []any{"Persistent"}},
	},
	"IngressClass.networking.k8s.io":  fixed("spec.controller"),
	"EndpointSlice.discovery.k8s.io":  fixed("addressType"),
	"RuntimeClass.node.k8s.io":        fixed("handler"),
	"PriorityClass.scheduling.k8s.io": {{Path: "value"}, {Path: "preemptionPolicy", Default: "PreemptLowerPriority"}},
}

// sealedData are the rows of an object that is marked immutable.
func sealedData(fields ...string) []Immutable {
	rows := fixed(append(fields, "immutable")...)
	for i := range rows {
		rows[i].Unless = func(_, live tree.Object) bool { return live["immutable"] != true }
	}
	return rows
}

// replacedData can change in place, but users rely on its replacement to roll their pods.
var replacedData = map[string][]string{"ConfigMap": {"data", "binaryData"}, "Secret": {"data"}}

// lock is an Immutable that holds for the object at hand.
type lock struct {
	Immutable
	path   tree.Path
	except tree.Patterns
	// byCustom says that the server would allow the change, so drift can be repaired.
	byCustom bool
	// doubtful says that an unknown value decides whether the lock holds.
	doubtful bool
	// mayGrow exempts additions.
	mayGrow bool
}

type locks []lock

func dotted(path string) tree.Path { return tree.Fields(strings.Split(path, ".")...) }

func locksFor(in Input, live tree.Object) locks {
	found := locks{{path: dotted("metadata.name")}, {path: namespace}}
	if in.Role == Patch {
		return found
	}
	for _, row := range Immutables[in.Kind.String()] {
		l := lock{Immutable: row, path: dotted(row.Path), doubtful: tree.IsUnknown(dotted(row.Reads).In(in.Declared))}
		for _, except := range row.Except {
			l.except = append(l.except, tree.Pattern(dotted(row.Path+"."+except)))
		}
		// A claim's storageClassName can be set while it is absent, but not while it is "".
		unset := row.SettableOnce && (field{typ: in.Shape, live: live}).at(l.path).isLiveVoid()
		if !unset && (row.Unless == nil || !row.Unless(in.Declared, live)) {
			found = append(found, l)
		}
	}
	if in.Role == Owner && (!in.MutableData || in.Declared["immutable"] == true) {
		// In the official provider's state, a key that was removed by hand looks like one that the program adds.
		// Replacing an object under the same name rolls no pods, so nothing is lost by giving it the benefit of the doubt.
		mayGrow := in.Receipt.Derived && tree.String(in.Declared, "metadata", "annotations", "pulumi.com/autonamed") != "true"
		for _, name := range replacedData[in.Kind.String()] {
			found = append(found, lock{path: tree.Fields(name), byCustom: true, mayGrow: mayGrow})
		}
	}
	return found
}

func (f field) isLiveVoid() bool { return f.typ.IsVoid(f.live) }

func (l lock) covers(path tree.Path) bool { return path.HasPrefix(l.path) && !l.except.Cover(path) }

// freeze reports whether the server refuses every change at f.
func (ls locks) freeze(f field) bool {
	return f.sealed || slices.ContainsFunc(ls, func(l lock) bool { return !l.byCustom && l.covers(f.path) })
}

// effect judges the edit at f. Only a known value that also differs from the live one replaces:
// the engine deletes a replaced object's dependents, so a guess could cost a claim its data.
func (ls locks) effect(f field) Effect {
	unknown := tree.HasUnknown(f.declared)
	for _, l := range ls {
		switch {
		case l.mayGrow && f.sent == nil && !unknown:
		case (unknown || l.doubtful) && l.covers(f.path), unknown && l.path.HasPrefix(f.path):
			return MayReplace
		case l.covers(f.path) && l.changesLive(f):
			return Replaces
		}
	}
	if f.sealed && !unknown && f.differsFromLive() {
		return Forbidden
	}
	return InPlace
}

func (l lock) changesLive(f field) bool {
	if len(f.path) == len(l.path) && f.typ.IsVoid(f.declared) {
		switch {
		case l.Assigned:
			return f.live == "None" // a headless Service's clusterIP is never assigned
		case l.Default != nil:
			return !f.typ.Equal(f.live, l.Default)
		}
	}
	return f.differsFromLive()
}
