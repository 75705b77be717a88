package main

import (
	"io"
	"net"
	"net/url"
	"time"

	"k8s.io/client-go/tools/clientcmd"
)

// startRelay passes TCP on to target, and adds delay to each round trip, those of TLS included.
func startRelay(target string, delay time.Duration) (net.Listener, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", target)
			if err != nil {
				_ = client.Close()
				continue
			}
			go copyLate(server, client, delay/2)
			go copyLate(client, server, delay/2)
		}
	}()
	return listener, nil
}

// copyLate holds each piece back from the time when it came, so the delay does not limit bandwidth.
func copyLate(to io.WriteCloser, from io.Reader, delay time.Duration) {
	type piece struct {
		data []byte
		due  time.Time
	}
	underway := make(chan piece, 4096)
	go func() {
		defer close(underway)
		for buffer := make([]byte, 64<<10); ; {
			n, err := from.Read(buffer)
			underway <- piece{append([]byte(nil), buffer[:n]...), time.Now().Add(delay)}
			if err != nil {
				return
			}
		}
	}()
	for p := range underway {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data) // the other direction notices a broken connection
	}
	_ = to.Close()
}

// relayed writes a copy of a kubeconfig that leads through a new relay.
func relayed(kubeconfig, copyPath string, delay time.Duration) (io.Closer, error) {
	config, err := clientcmd.LoadFromFile(kubeconfig)
	if err != nil {
		return nil, err
	}
	cluster := config.Clusters[config.Contexts[config.CurrentContext].Cluster]
	server, err := url.Parse(cluster.Server)
	if err != nil {
		return nil, err
	}
	relay, err := startRelay(server.Host, delay)
	if err != nil {
		return nil, err
	}
	cluster.Server = "https://" + relay.Addr().String()
	return relay, clientcmd.WriteToFile(*config, copyPath)
}
