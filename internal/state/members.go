package state

import (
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

// MayHoldSecrets reports whether the server's answers are recorded for an object that has a secret.
func (m Members) MayHoldSecrets() bool {
	for _, member := range m {
		if len(member.Secrets) > 0 && len(member.Exceptions)+len(member.Repaired) > 0 {
			return true
		}
	}
	return false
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
