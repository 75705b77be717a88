package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/plumbline-dev/plumbline/e2e/testbed"
)

// stack is one contender's Pulumi stack, with a namespace of its own.
type stack struct {
	b *bench
	contender
	cluster        *testbed.ControlPlane
	dir, namespace string
}

const (
	up      = "up --yes --skip-preview"
	destroy = "destroy --yes --skip-preview"
	preview = "preview"
	// unchanged makes a false diff fail the benchmark.
	unchanged = "preview --expect-no-changes"
)

func (b *bench) newStack(c contender, cluster *testbed.ControlPlane, kubeconfig string, program []resource) (*stack, error) {
	b.stacks++
	s := &stack{b: b, contender: c, cluster: cluster, namespace: fmt.Sprintf("bench-%03d", b.stacks)}
	s.dir, s.env = filepath.Join(b.bed.Dir, s.namespace), append(slices.Clone(c.env), "KUBECONFIG="+kubeconfig)
	err := errors.Join(
		os.Mkdir(s.dir, 0o700),
		os.WriteFile(filepath.Join(s.dir, "Pulumi.yaml"), []byte("name: bench\nruntime: yaml\n"), 0o600),
		s.declare(program),
		s.kubectl(nil, "create namespace "+s.namespace),
	)
	for _, line := range []string{"stack init dev", "config set kubernetes:namespace " + s.namespace} {
		if err == nil {
			_, err = output(s.pulumi(line))
		}
	}
	return s, err
}

func (s *stack) declare(program []resource) error {
	text, err := json.Marshal(program)
	return errors.Join(err, os.WriteFile(filepath.Join(s.dir, "program.json"), text, 0o600))
}

func (s *stack) stateFile() string {
	return filepath.Join(s.dir, ".pulumi", "stacks", "bench", "dev.json")
}

func (s *stack) command(program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(s.b.ctx, program, args...)
	command.Dir = s.dir
	command.Env = slices.Concat(s.b.bed.Env(s.dir, testbed.Admin), s.env,
		[]string{"PULUMI_STACK=dev", "NODE_PATH=" + s.b.nodeModules, "NODE_COMPILE_CACHE=" + s.b.bed.Dir})
	return command
}

func (s *stack) pulumi(line string, more ...string) *exec.Cmd {
	cli, args := s.b.bed.Programs["pulumi"], append(strings.Fields(line+" --non-interactive --color=never"), more...)
	if args[0] == "up" || args[0] == "preview" {
		return s.command("node", append([]string{s.b.box.InlineHost(), cli}, args...)...)
	}
	return s.command(cli, args...)
}

func (s *stack) kubectlCommand(line string) *exec.Cmd {
	return s.cluster.Kubectl(s.b.ctx, append(strings.Fields(line), "--namespace="+s.namespace)...)
}

func (s *stack) kubectl(input []byte, line string) error {
	command := s.kubectlCommand(line)
	command.Stdin = bytes.NewReader(input)
	_, err := output(command)
	return err
}

func output(command *exec.Cmd) (string, error) {
	out, err := command.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", command, err, out[max(0, len(out)-4000):])
	}
	return string(out), err
}

var notInFileName = regexp.MustCompile(`[^a-z0-9]+`)

// measurePulumi runs a step whose output must have the text want, such as "300 created".
func (s *stack) measurePulumi(step, line, want string) (sample, error) {
	command := s.pulumi(line)
	if s.b.profiles != "" && s.name == plumbline {
		prefix := filepath.Join(s.b.profiles, notInFileName.ReplaceAllString(strings.ToLower(step), "-"))
		command = s.pulumi(line, "--profiling="+prefix+".engine")
		command.Env = append(command.Env, "PROFILE="+prefix)
	}
	measured, err := s.measure(step, command, want)
	if err == nil && measured.plugin.peak == 0 && s.name != engine {
		err = fmt.Errorf("%s: %s was not seen to run", step, s.plugin)
	}
	return measured, err
}

func (s *stack) measure(step string, command *exec.Cmd, want string) (measured sample, err error) {
	audited, err := fileSize(s.cluster.AuditLog)
	if err != nil {
		return measured, err
	}
	done := make(chan struct{})
	var following sync.WaitGroup
	var plugin, cli usage
	following.Go(func() { plugin = followProcess(s.plugin, s.dir, done) })
	following.Go(func() { cli = followProcess(s.b.bed.Programs["pulumi"], s.dir, done) })
	start := time.Now()
	out, err := output(command)
	measured.wall = time.Since(start)
	close(done)
	following.Wait()
	if measured.plugin, measured.engine = plugin, cli; err != nil {
		return measured, err
	}
	if !strings.Contains(out, want) {
		return measured, fmt.Errorf("%s with %s: the output lacks %q:\n%s", step, s.name, want, out[max(0, len(out)-4000):])
	}
	if measured.requests, err = countRequests(s.cluster.AuditLog, audited); err != nil {
		return measured, err
	}
	measured.state, err = fileSize(s.stateFile())
	log.Printf("%-44s %-12s %6.2f s, %4d requests; plugin %5.2f s, %3d MiB", step, s.name,
		measured.wall.Seconds(), measured.requests, plugin.cpu.Seconds(), plugin.peak>>20)
	return measured, err
}

// settle waits for the controllers, whose work would otherwise be charged to the next step.
func (s *stack) settle(pods int) error {
	if s.name == engine {
		return nil
	}
	return s.await("get pods --output=jsonpath={.items[*].status.phase}", strings.Repeat("Running ", pods))
}

func (s *stack) await(kubectl, want string) error {
	var got string
	err := wait.PollUntilContextTimeout(s.b.ctx, 500*time.Millisecond, 5*time.Minute, true, func(context.Context) (done bool, err error) {
		got, err = output(s.kubectlCommand(kubectl))
		return strings.TrimSpace(got) == strings.TrimSpace(want), err
	})
	if err != nil {
		return fmt.Errorf("waiting on kubectl %s, which last said %q: %w", kubectl, got, err)
	}
	return nil
}
