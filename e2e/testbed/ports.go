package testbed

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync/atomic"
	"syscall"
	"time"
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
func listenAgain(address string) (net.Listener, error) {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		listener, err := net.Listen("tcp", address)
		if !errors.Is(err, syscall.EADDRINUSE) || time.Now().After(deadline) {
			return listener, err
		}
	}
}
