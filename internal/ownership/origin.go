package ownership

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Origin identifies a Pulumi resource in the names of field managers, so that it can know its own
// object when state does not.
type Origin string

// OriginOf takes the provider's ID too, which keeps two people's stacks of one name apart.
func OriginOf(providerID, urn string) Origin { return Origin(digest(providerID + "\x00" + urn)) }

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:4])
}

const (
	pendingPrefix = "plumbline-pending-"
	claimPrefix   = "plumbline-claim-"
)

// NewManager returns a name whose random part tells an object from its replacement.
func (o Origin) NewManager() string {
	return ClientSideManager + "-" + string(o) + "-" + digest(rand.Text())
}

// Pending is the mark of an object whose creation state may not have recorded.
func (o Origin) Pending() string { return pendingPrefix + string(o) }

// Names reports whether a manager's or a mark's name has this origin.
func (o Origin) Names(name string) bool { return strings.Contains(name+"-", "-"+string(o)+"-") }

// Made reports whether the object is this origin's, and no other has claimed it since.
func (o Origin) Made(l Ledger) bool {
	if claim := l.Claim(); claim != "" {
		return o.Names(claim)
	}
	return slices.ContainsFunc(l, func(m Manager) bool { return o.Names(m.Name) })
}

// ClaimOf is the mark of an object that the resource with the given new manager has taken over.
func ClaimOf(manager string) string {
	return claimPrefix + strings.TrimPrefix(manager, ClientSideManager+"-")
}

// Claimant is the inverse of ClaimOf.
func Claimant(claim string) string {
	return ClientSideManager + "-" + strings.TrimPrefix(claim, claimPrefix)
}

// Claim returns the mark of the last takeover, or "".
func (l Ledger) Claim() string { return l.Where(Manager.isClaim).Latest().Name }

func (m Manager) isClaim() bool { return strings.HasPrefix(m.Name, claimPrefix) }

// Has reports whether there is an entry of that name.
func (l Ledger) Has(name string) bool {
	return slices.ContainsFunc(l, func(m Manager) bool { return m.Name == name })
}

// markField does not exist in any object. A mark holds it since the server drops an entry that holds nothing.
const markField = "plumbline"

// Mark returns an entry for managedFields that leaves the object itself as it is.
func Mark(name, apiVersion string) tree.Object {
	return markBy(Transfer{Manager: name, Applies: true, APIVersion: apiVersion})
}

// CreatedMark tells the official provider that a new object was not made by apply. Without it, that
// provider's previews would conflict with the object's own manager. The first update removes it.
func CreatedMark(apiVersion string) tree.Object {
	return markBy(Transfer{Manager: ClientSideManager, APIVersion: apiVersion})
}

func markBy(t Transfer) tree.Object {
	entry := t.entry(time.Time{})
	entry["fieldsV1"] = markFields()
	return entry
}

func markFields() tree.Object { return tree.Object{"f:" + markField: tree.Object{}} }

// IsPendingMark reports whether name is some origin's Pending.
func IsPendingMark(name string) bool { return strings.HasPrefix(name, pendingPrefix) }

// IsMark reports whether the entry is a mark and not a writer.
func (m Manager) IsMark() bool { return tree.Equal(m.entry["fieldsV1"], markFields()) }

// Restores is the mark of an object that was made again in place of the one with the given UID.
func Restores(uid string) string { return "plumbline-restores-" + uid }

// Without returns managedFields less the named entries.
func (l Ledger) Without(names ...string) []any {
	var entries []any
	for _, m := range l {
		if !slices.Contains(names, m.Name) {
			entries = append(entries, m.entry)
		}
	}
	if entries == nil {
		return []any{tree.Object{}} // the server takes an empty list to mean no change
	}
	return entries
}

// Size is how many fields the manager holds.
func (m Manager) Size() int { return m.fields().Size() }

// Paths returns the fields that the manager holds.
func (m Manager) Paths() []tree.Path {
	var paths []tree.Path
	m.fields().Leaves().Iterate(func(path fieldpath.Path) { paths = append(paths, treePath(path)) })
	return paths
}
