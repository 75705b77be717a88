// Command pulumi-resource-kubernetes is Plumbline's plugin. The Pulumi CLI starts it.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/plumbline-dev/plumbline/internal/build"
	"github.com/plumbline-dev/plumbline/internal/provider"
)

func main() {
	version, args := build.PluginVersion(), os.Args[1:]
	if slices.Contains(args, "--version") || slices.Contains(args, "-version") {
		fmt.Println(version)
		return
	}
	if slices.Contains(args, "--help") || slices.Contains(args, "-h") {
		fmt.Printf("Plumbline %s, a Pulumi provider for Kubernetes.\nPut it on PATH and run pulumi as usual.\n", version)
		return
	}
	provider.SilenceLibraries()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := provider.Serve(ctx, version, engineAddress(args), os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "pulumi-resource-kubernetes:", err)
		os.Exit(1)
	}
}

// engineAddress is the last argument, after the engine's logging and tracing flags.
func engineAddress(args []string) string {
	if len(args) == 0 || strings.HasPrefix(args[len(args)-1], "-") {
		return ""
	}
	return args[len(args)-1]
}
