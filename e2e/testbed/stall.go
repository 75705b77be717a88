package testbed

import (
	"context"
	"syscall"
	"time"
)

// servers counts the daemons that answer requests: etcd and the API server, which start first.
const servers = 2

// Stall freezes the controllers, the scheduler and kwok again and again, until ctx ends. It brings
// out the tests that count on them to be quick.
func (c *ControlPlane) Stall(ctx context.Context, pause time.Duration) {
	const catchUp = 3 * time.Second
	signalFor := func(signal syscall.Signal, d time.Duration) {
		for _, controller := range c.daemons[servers:] {
			_ = controller.command.Process.Signal(signal) // it may have been stopped for good
		}
		select {
		case <-ctx.Done():
		case <-time.After(d):
		}
	}
	for ctx.Err() == nil {
		signalFor(syscall.SIGSTOP, pause)
		signalFor(syscall.SIGCONT, catchUp)
	}
}
