// Command plumbline reports the drift of a Pulumi stack's Kubernetes objects.
package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plumbline-dev/plumbline/internal/build"
	"github.com/plumbline-dev/plumbline/internal/provider"
	"github.com/plumbline-dev/plumbline/internal/report"
)

var errDrift = errors.New("drift")

func main() {
	provider.SilenceLibraries()

	root := &cobra.Command{
		Use: "plumbline", Short: "See who changed a Pulumi stack's Kubernetes objects", Version: build.Release(),
		SilenceErrors: true, SilenceUsage: true,
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, command.CommandPath())
	})
	root.AddCommand(driftCommand(), &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		Run: func(*cobra.Command, []string) { fmt.Println("plumbline", build.Release()) },
	})
	switch err := root.Execute(); {
	case errors.Is(err, errDrift):
		os.Exit(2)
	case err != nil:
		fmt.Fprintln(os.Stderr, "plumbline:", report.Plain(strings.TrimSpace(err.Error())))
		os.Exit(1)
	}
}
