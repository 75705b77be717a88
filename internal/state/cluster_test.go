package state_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/plumbline-dev/plumbline/internal/state"
)

func TestClustersAreComparedLikeWithLike(t *testing.T) {
	type cluster = state.Cluster
	for name, c := range map[string]struct {
		current, recorded cluster
		want              state.Likeness
	}{
		"a rotated CA":                  {cluster{UID: "a", CA: "new"}, cluster{UID: "a", CA: "old"}, state.Same},
		"rebuilt with the same CA":      {cluster{UID: "b", CA: "x"}, cluster{UID: "a", CA: "x"}, state.Different},
		"kube-system is unreadable":     {cluster{CA: "x"}, cluster{UID: "a", CA: "x"}, state.Same},
		"another CA":                    {cluster{CA: "y"}, cluster{UID: "a", CA: "x"}, state.Different},
		"no evidence in common":         {cluster{CA: "x"}, cluster{UID: "a"}, state.Unproven},
		"an address proves nothing":     {cluster{Server: "a"}, cluster{Server: "a"}, state.Unproven},
		"nothing recorded":              {cluster{Identifier: "prod", UID: "a"}, cluster{}, state.Unproven},
		"the identifier wins":           {cluster{Identifier: "prod", UID: "b"}, cluster{Identifier: "prod", UID: "a"}, state.Same},
		"another identifier":            {cluster{Identifier: "dev", UID: "a"}, cluster{Identifier: "prod", UID: "a"}, state.Different},
		"a new one accepts the rebuilt": {cluster{Identifier: "prod", UID: "b"}, cluster{UID: "a"}, state.Same},
	} {
		require.Equal(t, c.want, c.current.Compare(c.recorded), name)
	}
}

func TestNarrowerCredentialsLoseNoEvidence(t *testing.T) {
	require.Equal(t, state.Cluster{UID: "a", CA: "new"}, state.Cluster{CA: "new"}.Or(state.Cluster{UID: "a", CA: "old"}))
}
