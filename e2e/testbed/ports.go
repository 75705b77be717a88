package testbed

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync/atomic"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
)

// These lie below the ports that the system picks by itself, so no other test's listener or
// connection takes one that is closed for now.
const firstPort, portCount = 10_000, 20_000

var (
	// portOffset keeps two test beds on one machine apart.
	portOffset = rand.IntN(portCount)
	portsTried atomic.Int64
)

// FreePorts returns loopback ports that nothing listens on, and that no other call returns.
func FreePorts(n int) ([]int, error) {
	var ports []int
	for len(ports) < n {
		tried := int(portsTried.Add(1))
		port := firstPort + (portOffset+tried)%portCount
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
		if err == nil {
			err = listener.Close()
		}
		if err == nil {
			ports = append(ports, port)
		} else if tried >= portCount {
			return nil, fmt.Errorf("finding a free port on loopback: %w", err)
		}
	}
	return ports, nil
}

// listenAgain listens at an address that this process has just closed. A child that another test
// is starting holds a copy of the old socket until it executes its program.
func listenAgain(address string) (listener net.Listener, err error) {
	forAMinute := wait.Backoff{Duration: 20 * time.Millisecond, Steps: 3000}
	inUse := func(err error) bool { return errors.Is(err, syscall.EADDRINUSE) }
	err = retry.OnError(forAMinute, inUse, func() (err error) {
		listener, err = net.Listen("tcp", address)
		return err
	})
	return listener, err
}
