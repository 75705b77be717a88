// Command profiled is the plugin with the profiler on. It writes $PROFILE.plugin.cpu and $PROFILE.plugin.heap.
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"os/signal"
	"runtime/pprof"

	"github.com/plumbline-dev/plumbline/internal/build"
	"github.com/plumbline-dev/plumbline/internal/provider"
)

func main() {
	if err := serve(os.Getenv("PROFILE") + ".plugin"); err != nil {
		log.Fatal(err)
	}
}

func serve(prefix string) error {
	cpu, cpuErr := os.Create(prefix + ".cpu")
	heap, heapErr := os.Create(prefix + ".heap")
	if err := errors.Join(cpuErr, heapErr, pprof.StartCPUProfile(cpu)); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	err := provider.Serve(ctx, build.PluginVersion(), os.Args[len(os.Args)-1], os.Stdout)
	pprof.StopCPUProfile()
	return errors.Join(err, pprof.WriteHeapProfile(heap), cpu.Close(), heap.Close())
}
