package e2e

import (
	"bytes"
	"os"
	"os/exec"
	"syscall"

	"github.com/stretchr/testify/require"
)

// running is a Pulumi command in the background, in a process group of its own as under a shell.
type running struct {
	command *exec.Cmd
	output  bytes.Buffer
}

func (s *stack) start(line string) *running {
	r := &running{command: s.pulumiCommand(line)}
	r.command.Stdout, r.command.Stderr, r.command.SysProcAttr = &r.output, &r.output, &syscall.SysProcAttr{Setpgid: true}
	require.NoError(s.t, r.command.Start())
	return r
}

func (r *running) signal(signal syscall.Signal) error {
	return syscall.Kill(-r.command.Process.Pid, signal)
}

func (r *running) wait() (string, error) {
	err := r.command.Wait()
	return r.output.String(), err
}

// during runs a command, does something once ready holds, and returns the output and the error.
func (s *stack) during(line string, ready func() bool, do func()) (string, error) {
	r := s.start(line)
	s.eventually("the moment to step in", ready)
	do()
	return r.wait()
}

// interrupt signals a command once ready holds, frees the stack's lock, and returns the output.
func (s *stack) interrupt(line string, signal syscall.Signal, ready func() bool) string {
	r := s.start(line)
	s.eventually("the moment to interrupt", ready)
	require.NoError(s.t, r.signal(signal))
	output, err := r.wait()
	require.Error(s.t, err, output)
	// The file backend does not write this file atomically, and can do without it.
	require.NoError(s.t, os.RemoveAll(s.stateFile()+".attrs"))
	s.pulumi("cancel --yes")
	return output
}
