package state

import (
	"maps"

	"github.com/plumbline-dev/plumbline/internal/plan"
)

// Members is what state holds of a release's objects, by "Kind.group namespace/name".
// An object of which there is nothing to say has no entry.
type Members map[string]Member

// Member is an object's receipt, and where its secrets are.
type Member struct {
	Exceptions []storedException `json:"exceptions,omitempty"`
	Repaired   []storedRepair    `json:"repaired,omitempty"`
	Secrets    [][]any           `json:"secrets,omitempty"`
}

// Note adds an object's entry. receipt may be nil.
func (m Members) Note(key string, receipt *plan.Receipt, secrets Secrets) {
	var member Member
	if receipt != nil {
		stored := storeReceipt(*receipt)
		member.Exceptions, member.Repaired = stored.Exceptions, stored.Repaired
	}
	for _, path := range secrets {
		member.Secrets = append(member.Secrets, storePath(path))
	}
	if len(member.Exceptions)+len(member.Repaired)+len(member.Secrets) > 0 {
		m[key] = member
	}
}

// Or fills in the entries that m lacks.
func (m Members) Or(older Members) Members {
	all := Members{}
	maps.Copy(all, older)
	maps.Copy(all, m)
	return all
}

// Receipt returns the object's receipt.
func (m Member) Receipt() plan.Receipt {
	return storedReceipt{Exceptions: m.Exceptions, Repaired: m.Repaired}.receipt()
}

// SecretPaths returns where the object's secrets are.
func (m Member) SecretPaths() Secrets {
	var secrets Secrets
	for _, path := range m.Secrets {
		secrets = append(secrets, loadPath(path))
	}
	return secrets
}
