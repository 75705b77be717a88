package state

import (
	"cmp"
	"strings"
)

// Cluster identifies a cluster. Any field may be empty.
type Cluster struct {
	Identifier string `json:"identifier,omitempty"` // the clusterIdentifier setting
	UID        string `json:"uid,omitempty"`        // of the namespace kube-system
	CA         string `json:"ca,omitempty"`         // a digest of the certificate authority
	Server     string `json:"server,omitempty"`     // for messages only
}

// Likeness is the outcome of comparing two identities.
type Likeness int

// The outcomes.
const (
	Unproven Likeness = iota // the two have no kind of evidence in common
	Same
	Different
)

// Compare sets the current cluster against the recorded one, like with like, on the best evidence
// that both have. An identifier is the user's word that the cluster is the right one.
func (c Cluster) Compare(recorded Cluster) Likeness {
	if c.Identifier != "" && recorded.Identifier == "" && recorded != (Cluster{}) {
		return Same
	}
	for _, pair := range [][2]string{{c.Identifier, recorded.Identifier}, {c.UID, recorded.UID}, {c.CA, recorded.CA}} {
		switch {
		case pair[0] == "" || pair[1] == "":
		case pair[0] == pair[1]:
			return Same
		default:
			return Different
		}
	}
	return Unproven
}

// Or fills in from an earlier record of the same cluster what today's credentials cannot see.
func (c Cluster) Or(recorded Cluster) Cluster {
	c.UID, c.CA = cmp.Or(c.UID, recorded.UID), cmp.Or(c.CA, recorded.CA)
	return c
}

func (c Cluster) String() string {
	var evidence []string
	if c.Identifier != "" {
		evidence = append(evidence, "clusterIdentifier "+c.Identifier)
	}
	if c.UID != "" {
		evidence = append(evidence, "kube-system UID "+c.UID)
	} else if c.CA != "" {
		evidence = append(evidence, "CA "+c.CA)
	}
	if len(evidence) == 0 {
		return c.Server
	}
	return c.Server + " (" + strings.Join(evidence, ", ") + ")"
}
