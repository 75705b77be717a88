package testbed

import (
	"context"
	"fmt"
	"os/exec"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAClosedPortOpensAgainWhileChildrenStart(t *testing.T) {
	require.NoError(t, exec.Command("true").Run())
	ctx, stop := context.WithCancel(t.Context())
	var starters sync.WaitGroup
	defer starters.Wait()
	defer stop()
	for range 4 {
		starters.Go(func() {
			for exec.CommandContext(ctx, "true").Run() == nil {
				continue
			}
		})
	}

	ports, err := FreePorts(1)
	require.NoError(t, err)
	for range 5000 {
		listener, err := listenAgain(fmt.Sprint("127.0.0.1:", ports[0]))
		require.NoError(t, err)
		require.NoError(t, listener.Close())
	}
}
