// Package e2e tests the plugin through the real Pulumi CLI, against a real API server.
package e2e

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"testing"

	"github.com/plumbline-dev/plumbline/e2e/testbed"
)

// The tests share these, and have a namespace each.
var (
	toolbox     *testbed.Toolbox
	bed         *testbed.Bed
	nodeModules string
)

var stall = flag.Duration("stall", 0, "freeze the cluster's controllers for this long, again and again")

func TestMain(m *testing.M) {
	// The tests spend much of their time waiting for other processes.
	if err := flag.Set("test.parallel", fmt.Sprint(3*runtime.GOMAXPROCS(0))); err != nil {
		log.Fatal(err)
	}
	flag.Parse()
	ctx, cancel := context.WithCancel(context.Background())
	if err := setUp(ctx); err != nil {
		log.Fatal(err)
	}
	if *stall > 0 {
		go bed.Stall(ctx, *stall)
	}
	code := m.Run()
	cancel()
	if otherCluster.ControlPlane != nil {
		otherCluster.Stop()
	}
	if err := bed.Close(); err != nil {
		log.Fatal(err)
	}
	os.Exit(code)
}

func setUp(ctx context.Context) (err error) {
	if toolbox, err = testbed.NewToolbox(os.Stderr); err != nil {
		return err
	}
	if nodeModules, err = toolbox.NodeModules(ctx); err != nil {
		return err
	}
	bed, err = testbed.Start(ctx, toolbox)
	return err
}
