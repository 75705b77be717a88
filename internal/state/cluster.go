package state

import (
	"cmp"
	"strings"

	"github.com/plumbline-dev/plumbline/internal/tree"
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

// packed is the identity as one string, which costs the engine less to save than an object.
// Only the identifier, which is last, can hold a space.
func (c Cluster) packed() string {
	parts := []string{strings.ReplaceAll(c.Server, " ", "%20"), c.UID, c.CA, c.Identifier}
	for len(parts) > 0 && parts[len(parts)-1] == "" {
		parts = parts[:len(parts)-1]
	}
	return strings.Join(parts, " ")
}

func unpackCluster(packed string) Cluster {
	var parts [4]string
	copy(parts[:], strings.SplitN(packed, " ", len(parts)))
	return Cluster{Server: parts[0], UID: parts[1], CA: parts[2], Identifier: parts[3]}
}

// RecordedCluster returns the identity in the outputs of an object or a Helm release, if they have one.
func RecordedCluster(outputs tree.Object) Cluster {
	receipt := tree.Map(outputs, ReceiptKey)
	if packed := tree.String(receipt, "at"); packed != "" {
		return unpackCluster(packed)
	}
	part := func(name string) string { return tree.String(receipt, "cluster", name) }
	return Cluster{Server: part("server"), UID: part("uid"), CA: part("ca"), Identifier: part("identifier")}
}
