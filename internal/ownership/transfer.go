package ownership

import (
	"fmt"
	"maps"
	"time"

	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Transfer says how ownership is to stand before a write.
type Transfer struct {
	Manager    string
	Applies    bool
	APIVersion string
	// Desired is what the write sends. Ours keep what is in it and give up the rest, so that an
	// apply removes nothing by accident.
	Desired tree.Object
	// Seize is taken from whoever holds it, so that an apply removes it.
	Seize []tree.Path
	// Claim, if set, marks the object as taken over. Other Pulumi resources give up what is in Desired.
	Claim string
}

// After returns managedFields with all our entries folded into one, and whether that differs from now.
func (l Ledger) After(t Transfer) (entries []any, changed bool, err error) {
	ours, held := l.Ours(), &fieldpath.Set{}
	for _, m := range ours {
		held = held.Union(m.fields())
	}
	seized := &fieldpath.Set{}
	for _, path := range t.Seize {
		seized.Insert(fieldPath(path))
		changed = changed || len(ours.Holding(path)) == 0
	}
	held = held.RecursiveDifference(seized)
	kept := t.desiredOf(held)
	changed = changed || t.Claim != "" || !kept.Equals(held) || len(ours) > 1 || len(ours) == 1 && (ours[0].Name != t.Manager || ours[0].Applies != t.Applies)

	for _, m := range l.Others() {
		entry, left := m.entry, m.fields().RecursiveDifference(seized)
		if t.Claim != "" && m.isClaim() {
			continue
		}
		if t.Claim != "" && m.ByPulumi() {
			left = left.Difference(t.desiredOf(left))
		}
		if !left.Equals(m.fields()) {
			changed = true
			if entry, err = withFields(entry, left); err != nil {
				return nil, false, err
			}
		}
		entries = append(entries, entry)
	}
	if t.Claim != "" {
		entries = append(entries, Mark(t.Claim, t.APIVersion))
	}
	entry, err := withFields(t.entry(ours.Latest().Time), kept.Union(seized))
	return append(entries, entry), changed, err
}

func (t Transfer) desiredOf(fields *fieldpath.Set) *fieldpath.Set {
	desired := &fieldpath.Set{}
	fields.Iterate(func(path fieldpath.Path) {
		if treePath(path).In(t.Desired) != nil {
			desired.Insert(path.Copy())
		}
	})
	return desired
}

func (t Transfer) entry(at time.Time) tree.Object {
	entry := tree.Object{"manager": t.Manager, "operation": "Update", "apiVersion": t.APIVersion, "fieldsType": "FieldsV1"}
	if t.Applies {
		entry["operation"] = "Apply"
	}
	if !at.IsZero() {
		entry["time"] = at.UTC().Format(time.RFC3339)
	}
	return entry
}

func withFields(entry tree.Object, fields *fieldpath.Set) (tree.Object, error) {
	var decoded tree.Object
	text, err := fields.ToJSON()
	if err == nil {
		err = kjson.Unmarshal(text, &decoded)
	}
	if err != nil {
		return nil, fmt.Errorf("encoding managedFields: %w", err)
	}
	entry = maps.Clone(entry)
	entry["fieldsV1"] = decoded
	return entry, nil
}
