package testbed

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// daemon is a server process, with its output in a file.
type daemon struct {
	command *exec.Cmd
	log     string
	exited  chan struct{}
}

func startDaemon(dir, program string, args ...string) (*daemon, error) {
	d := &daemon{exec.Command(program, args...), filepath.Join(dir, filepath.Base(program)+".log"), make(chan struct{})}
	log, err := os.Create(d.log)
	if err != nil {
		return nil, err
	}
	d.command.Stdout, d.command.Stderr, d.command.SysProcAttr = log, log, tiedToParent()
	if err := errors.Join(d.command.Start(), log.Close()); err != nil {
		return nil, err
	}
	go func() {
		_ = d.command.Wait() // it ends by being killed
		close(d.exited)
	}()
	return d, nil
}

func (d *daemon) stop() {
	_ = d.command.Process.Kill()
	<-d.exited
}

// died returns an error with the end of the log if the process has ended.
func (d *daemon) died() error {
	select {
	case <-d.exited:
		log, _ := os.ReadFile(d.log)
		return fmt.Errorf("%s ended:\n%s", d.command.Path, log[max(0, len(log)-2000):])
	default:
		return nil
	}
}

func lockFile(path string) (unlock func(), err error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	return func() { _ = file.Close() }, syscall.Flock(int(file.Fd()), syscall.LOCK_EX)
}
