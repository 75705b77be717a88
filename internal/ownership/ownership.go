// Package ownership reads and rewrites an object's managedFields. It does no I/O.
package ownership

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/plumbline-dev/plumbline/internal/tree"
)

// ClientSideManager is the field manager of client-side updates.
const ClientSideManager = "pulumi-kubernetes"

// formerManagers have written, by Update, on behalf of the official provider.
var formerManagers = []string{ClientSideManager, "pulumi-resource-kubernetes", "pulumi-resource-kubernetes.exe", "before-first-apply"}

// Manager is one entry of managedFields.
type Manager struct {
	Name        string
	Applies     bool // by server-side apply, as opposed to Update
	Subresource string
	Time        time.Time // zero if not recorded
	Ours        bool

	entry  tree.Object
	parsed *parsedFields
}

// parsedFields is filled on demand, since a plan without drift needs few.
type parsedFields struct {
	once sync.Once
	set  *fieldpath.Set
}

func (m Manager) fields() *fieldpath.Set {
	m.parsed.once.Do(func() {
		m.parsed.set = &fieldpath.Set{}
		if text, err := json.Marshal(tree.Map(m.entry, "fieldsV1")); err != nil || m.parsed.set.FromJSON(bytes.NewReader(text)) != nil {
			m.parsed.set = &fieldpath.Set{} // an entry that cannot be read holds nothing
		}
	})
	return m.parsed.set
}

// ByHand reports whether the manager is kubectl, in any of its commands.
func (m Manager) ByHand() bool { return !m.Ours && strings.HasPrefix(m.Name, "kubectl") }

// ByPulumi reports whether the manager is some resource of this provider or of the official one.
func (m Manager) ByPulumi() bool { return strings.HasPrefix(m.Name, ClientSideManager) }

// Ledger is an object's managedFields.
type Ledger []Manager

// Read parses an object's managedFields. ours names the resource's own managers exactly: another
// resource of this provider, such as a Patch, is somebody else.
func Read(object tree.Object, ours ...string) Ledger {
	var ledger Ledger
	for _, item := range tree.List(object, "metadata", "managedFields") {
		m := Manager{
			Name:        tree.String(item, "manager"),
			Applies:     tree.String(item, "operation") == "Apply",
			Subresource: tree.String(item, "subresource"),
			parsed:      &parsedFields{},
			entry:       tree.Map(item),
		}
		m.Time, _ = time.Parse(time.RFC3339, tree.String(item, "time"))
		m.Ours = m.Subresource == "" && (slices.Contains(ours, m.Name) || !m.Applies && slices.Contains(formerManagers, m.Name))
		ledger = append(ledger, m)
	}
	return ledger
}

// Only returns the ledger with no manager counted as ours but those named. To a Patch, the
// client-side manager is whoever owns its target.
func (l Ledger) Only(ours ...string) Ledger {
	only := slices.Clone(l)
	for i, m := range only {
		only[i].Ours = m.Ours && slices.Contains(ours, m.Name)
	}
	return only
}

// Where returns the managers that satisfy keep.
func (l Ledger) Where(keep func(Manager) bool) Ledger {
	var kept Ledger
	for _, m := range l {
		if keep(m) {
			kept = append(kept, m)
		}
	}
	return kept
}

// Ours returns the resource's own managers.
func (l Ledger) Ours() Ledger { return l.Where(func(m Manager) bool { return m.Ours }) }

// Others returns the managers that are not the resource's own.
func (l Ledger) Others() Ledger { return l.Where(func(m Manager) bool { return !m.Ours }) }

// Holding returns the managers that hold the value at path itself.
func (l Ledger) Holding(path tree.Path) Ledger {
	target := fieldPath(path)
	return l.Where(func(m Manager) bool { return m.fields().Has(target) })
}

// Within returns the managers that hold the value at path or anything in it.
func (l Ledger) Within(path tree.Path) Ledger {
	target := fieldPath(path)
	return l.Where(func(m Manager) bool {
		below := m.fields()
		for _, element := range target {
			below = below.WithPrefix(element)
		}
		return m.fields().Has(target) || !below.Empty()
	})
}

// Latest returns the manager that wrote last, or the zero Manager.
func (l Ledger) Latest() Manager {
	var latest Manager
	for _, m := range l {
		if !m.Time.Before(latest.Time) {
			latest = m
		}
	}
	return latest
}

func fieldPath(path tree.Path) fieldpath.Path {
	out := make(fieldpath.Path, len(path))
	for i, step := range path {
		switch {
		case !step.IsItem:
			out[i].FieldName = &step.Name
		case step.Key != nil:
			var key value.FieldList
			for _, name := range tree.Keys(step.Key) {
				key = append(key, value.Field{Name: name, Value: value.NewValueInterface(step.Key[name])})
			}
			out[i].Key = &key
		case step.Member != nil:
			member := value.NewValueInterface(step.Member)
			out[i].Value = &member
		default:
			out[i].Index = &step.Index
		}
	}
	return out
}

func treePath(path fieldpath.Path) tree.Path {
	out := make(tree.Path, len(path))
	for i, element := range path {
		out[i].IsItem = element.FieldName == nil
		switch {
		case element.FieldName != nil:
			out[i].Name = *element.FieldName
		case element.Key != nil:
			out[i].Key = tree.Object{}
			for _, field := range *element.Key {
				out[i].Key[field.Name] = field.Value.Unstructured()
			}
		case element.Value != nil:
			out[i].Member = (*element.Value).Unstructured()
		case element.Index != nil:
			out[i].Index = *element.Index
		}
	}
	return out
}
