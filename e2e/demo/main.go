// Command demo deploys examples/shop to a throwaway control plane, edits it by hand, and repairs it.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/plumbline-dev/plumbline/e2e/testbed"
)

// scene is a heading and its commands, which run as user.
type scene struct {
	heading  string
	user     testbed.User
	commands []string
}

var script = []scene{
	{"Deploy the example", testbed.Admin, []string{"pulumi stack init dev", "pulumi up --yes --skip-preview"}},
	{"Edit the cluster behind Pulumi's back", testbed.Admin, []string{
		"kubectl -n shop set image deployment/web web=nginx:1.29",
		"kubectl -n shop label deployment/web team-",
		`kubectl -n shop patch secret/database -p '{"stringData":{"PASSWORD":"changed-by-hand"}}'`,
		"kubectl -n shop delete service/web",
	}},
	{"Preview with read-only credentials, and no refresh", testbed.Reader, []string{"pulumi preview"}},
	{"Ask who did it, without running the program", testbed.Reader, []string{"plumbline drift"}},
	{"Repair", testbed.Admin, []string{"pulumi up --yes --skip-preview"}},
	{"Check that nothing is left to do", testbed.Reader, []string{"pulumi preview --expect-no-changes"}},
	{"Clean up", testbed.Admin, []string{"pulumi destroy --yes --skip-preview"}},
}

const driftFound = 2

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := demo(ctx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func demo(ctx context.Context) (err error) {
	box, err := testbed.NewToolbox(os.Stderr)
	if err != nil {
		return err
	}
	bed, err := testbed.Start(ctx, box)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, bed.Close()) }()
	project := filepath.Join(bed.Dir, "shop")
	if err := os.CopyFS(project, os.DirFS(filepath.Join(box.Root, "examples", "shop"))); err != nil {
		return err
	}

	for i, scene := range script {
		fmt.Printf("\n== %d. %s\n", i+1, scene.heading)
		for _, line := range scene.commands {
			fmt.Printf("\n$ %s\n", line)
			words := strings.Fields(strings.ReplaceAll(line, "'", "")) // the quotes are for a reader's shell
			command := bed.Kubectl(ctx, words[1:]...)
			if words[0] == "pulumi" {
				command = exec.CommandContext(ctx, bed.Programs["pulumi"], append(words[1:], "--non-interactive")...)
				command.Env = bed.Env(project, scene.user)
			}
			if words[0] == "plumbline" {
				command = exec.CommandContext(ctx, bed.Command(), words[1:]...)
				command.Env = bed.Env(project, scene.user)
			}
			command.Dir, command.Stdout, command.Stderr = project, os.Stdout, os.Stderr
			if err := command.Run(); err != nil && (words[0] != "plumbline" || command.ProcessState.ExitCode() != driftFound) {
				return fmt.Errorf("%s: %w", line, err)
			}
		}
	}
	return nil
}
