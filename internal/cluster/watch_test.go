package cluster

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/plumbline-dev/plumbline/internal/tree"
)

func TestASubscriberIsToldToReadOnlyIfItMayHaveMissedAnEvent(t *testing.T) {
	for name, c := range map[string]struct {
		connected          bool
		delivered, reading string
		mustRead           bool
	}{
		"the watch is behind the reading":   {true, "99", "100", false},
		"the watch is at the reading":       {true, "100", "100", false},
		"the watch has passed the reading":  {true, "101", "100", true},
		"the watch is cut off":              {false, "99", "100", true},
		"versions that have no order":       {true, "abc", "abd", true},
		"a reading that came from no write": {true, "99", "", true},
	} {
		cluster, ref := New(Config{}), Ref{Name: "web"}
		_, _ = cluster.feeds.get(collectionOf(ref), func() (*feed, error) {
			return &feed{subscribers: map[*Subscription]bool{}, stop: func() {}, connected: c.connected, version: c.delivered}, nil
		})
		subscription := cluster.Subscribe(ref, tree.Object{"metadata": tree.Object{"resourceVersion": c.reading}})
		require.Equal(t, c.mustRead, len(subscription.Events) == 1, name)
	}
}
