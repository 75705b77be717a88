package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/plumbline-dev/plumbline/internal/cluster"
	"github.com/plumbline-dev/plumbline/internal/drift"
)

type driftOptions struct {
	drift.Credentials
	stack, state, output string
	complete             bool
}

var formats = []string{"text", "json", "markdown"}

func driftCommand() *cobra.Command {
	var o driftOptions
	command := &cobra.Command{
		Use:   "drift",
		Short: "Compare a stack's state with its clusters",
		Long: `Compare a stack's state with its clusters, without running its program. It only reads.

It exits with 0 if there is no drift, 2 if there is, and 1 after an error.`,
		Example: `  # The current stack
  plumbline drift

  # With read-only credentials, as a comment for a pull request
  plumbline drift --stack production --kubeconfig reader.yaml --output markdown

  # Without the Pulumi CLI
  plumbline drift --state export.json --output json`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return o.run(command.Context()) },
	}
	flags := command.Flags()
	flags.StringVarP(&o.stack, "stack", "s", "", "the stack to check, instead of the current one")
	flags.StringVar(&o.state, "state", "", "a `file` from pulumi stack export, or - for standard input")
	flags.StringVar(&o.Kubeconfig, "kubeconfig", "", "the kubeconfig `file` to use, instead of the providers' own")
	flags.StringVar(&o.Context, "context", "", "the kubeconfig's context to use")
	flags.StringVarP(&o.output, "output", "o", "text", "text, json or markdown")
	flags.BoolVar(&o.complete, "fail-unchecked", false, "exit with 1 if anything could not be checked")
	for flag, complete := range map[string]cobra.CompletionFunc{
		"output": cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp), "stack": cobra.NoFileCompletions, "context": o.contexts,
	} {
		cobra.CheckErr(command.RegisterFlagCompletionFunc(flag, complete))
	}
	return command
}

func (o *driftOptions) contexts(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return cluster.Config{Kubeconfig: o.Kubeconfig}.Contexts(), cobra.ShellCompDirectiveNoFileComp
}

func (o *driftOptions) run(ctx context.Context) error {
	if o.stack != "" && o.state != "" {
		return errors.New("give --stack or --state, not both")
	}
	if !slices.Contains(formats, o.output) {
		return fmt.Errorf("--output must be text, json or markdown, not %q", o.output)
	}
	progress("reading the state")
	text, err := o.readState(ctx)
	progress("")
	if err != nil {
		return err
	}
	entries, err := drift.Parse(text)
	if err != nil {
		return err
	}
	result := drift.Check(ctx, entries, o.Credentials, func(done, all int) { progress(fmt.Sprintf("checked %d of %d resources", done, all)) })
	progress("")

	output := result.Text(time.Now(), isTerminal(os.Stdout) && os.Getenv("NO_COLOR") == "")
	switch o.output {
	case "json":
		output = result.JSON()
	case "markdown":
		output = result.Markdown()
	}
	if _, err := fmt.Print(output); err != nil {
		return err
	}
	if err := result.Failure(o.complete); err != nil || result.Summary.Drifted == 0 {
		return err
	}
	return errDrift
}

func (o *driftOptions) readState(ctx context.Context) ([]byte, error) {
	switch o.state {
	case "":
		return drift.Export(ctx, o.stack, func(notice string) {
			progress("")
			fmt.Fprintln(os.Stderr, "plumbline:", notice)
		})
	case "-":
		return io.ReadAll(os.Stdin)
	}
	return os.ReadFile(o.state)
}

func isTerminal(file *os.File) bool {
	return term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// progress rewrites one line of a terminal, and keeps out of a log.
func progress(text string) {
	if isTerminal(os.Stderr) {
		fmt.Fprint(os.Stderr, "\r\x1b[K"+text)
	}
}
