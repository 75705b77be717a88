package testbed

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/util/cert"
)

// Meddler handles a request in the API server's stead. forward is the API server.
type Meddler func(w http.ResponseWriter, r *http.Request, forward http.Handler)

// Proxy stands before the API server, on loopback and with its certificate.
type Proxy struct {
	URL string

	address   string
	meddler   atomic.Pointer[Meddler]
	forward   http.Handler
	transport *http.Transport
	tls       *tls.Config

	mu     sync.Mutex
	server *http.Server
}

// StartProxy returns a proxy that passes every request on until it is told to meddle.
func (c *ControlPlane) StartProxy() (*Proxy, error) {
	pair, err := tls.LoadX509KeyPair(c.file("tls.crt"), c.file("tls.key"))
	if err != nil {
		return nil, err
	}
	roots, err := cert.NewPool(c.file("tls.crt"))
	if err != nil {
		return nil, err
	}
	ports, err := FreePorts(1)
	if err != nil {
		return nil, err
	}
	target, _ := url.Parse(c.URL)
	p := &Proxy{URL: loopbackURL("https", ports[0]), address: fmt.Sprint("127.0.0.1:", ports[0]), tls: &tls.Config{Certificates: []tls.Certificate{pair}}}
	p.transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
	p.forward = &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, Transport: p.transport, FlushInterval: -1, ErrorLog: silence,
	}
	return p, p.Open()
}

var silence = log.New(io.Discard, "", 0)

// Meddle sets the handler of requests, or with nil removes it.
func (p *Proxy) Meddle(m Meddler) { p.meddler.Store(&m) }

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if m := p.meddler.Load(); m != nil && *m != nil {
		(*m)(w, r, p.forward)
	} else {
		p.forward.ServeHTTP(w, r)
	}
}

// Open listens, after Close at the same address as before.
func (p *Proxy) Open() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	listener, err := listenAgain(p.address)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: p, ErrorLog: silence}
	p.server = server
	go func() { _ = server.Serve(tls.NewListener(listener, p.tls)) }() // it ends by being closed
	return nil
}

// Close cuts every connection and refuses new ones.
func (p *Proxy) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = p.server.Close()
	p.transport.CloseIdleConnections()
}
