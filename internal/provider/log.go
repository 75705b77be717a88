package provider

import (
	"context"
	"fmt"
	"log/slog"
	"regexp"
	"sync"

	"github.com/go-logr/logr"
	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials/insecure"
	"k8s.io/klog/v2"

	"github.com/plumbline-dev/plumbline/internal/report"
	"github.com/plumbline-dev/plumbline/internal/state"
)

// SilenceLibraries discards the log lines of client-go and Helm, which would reach the user unmasked.
func SilenceLibraries() {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	klog.SetLogger(logr.Discard())
}

// engineLog sends messages to the engine, each one once.
type engineLog struct {
	mu      sync.Mutex
	address string
	conn    *grpc.ClientConn
	said    sync.Map
}

func dial(address string) (*grpc.ClientConn, error) {
	conn, err := grpc.NewClient("passthrough:///"+address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	if err != nil {
		return nil, fmt.Errorf("connecting to the engine at %s: %w", address, err)
	}
	return conn, nil
}

func (e *engineLog) dial(address string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if address == "" || address == e.address {
		return nil
	}
	conn, err := dial(address)
	if err != nil {
		return err
	}
	e.address, e.conn = address, conn
	e.said.Clear()
	return nil
}

func (e *engineLog) connection() *grpc.ClientConn {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.conn
}

// onLoss calls lost if the engine stops listening before ctx ends.
func (e *engineLog) onLoss(ctx context.Context, lost func()) {
	for conn := e.connection(); ; {
		conn.Connect()
		state := conn.GetState()
		if state == connectivity.TransientFailure {
			lost()
			return
		}
		if !conn.WaitForStateChange(ctx, state) {
			return
		}
	}
}

// ages keep two tellings of the same drift from being equal.
var ages = regexp.MustCompile(`\d+[a-z] ago\)`)

func (e *engineLog) send(req *rpc.LogRequest) {
	// One resource is often planned more than once in a run.
	repeated := false
	if !req.Ephemeral {
		_, repeated = e.said.LoadOrStore([2]string{req.Urn, ages.ReplaceAllString(req.Message, "")}, true)
	}
	if conn := e.connection(); !repeated && conn != nil {
		_, _ = rpc.NewEngineClient(conn).Log(context.Background(), req) // if the engine is gone, there is nobody to tell
	}
}

// resourceLog implements resource.Logger. All text for the user passes through its clean.
type resourceLog struct {
	engine   *engineLog
	urn      string
	redactor *state.Redactor
}

func (l resourceLog) clean(text string) string { return report.Plain(l.redactor.Redact(text)) }

func (l resourceLog) Info(text string) {
	l.engine.send(&rpc.LogRequest{Severity: rpc.LogSeverity_INFO, Urn: l.urn, Message: l.clean(text)})
}

func (l resourceLog) Warn(text string) {
	l.engine.send(&rpc.LogRequest{Severity: rpc.LogSeverity_WARNING, Urn: l.urn, Message: l.clean(text)})
}

func (l resourceLog) Status(text string) {
	l.engine.send(&rpc.LogRequest{Severity: rpc.LogSeverity_INFO, Urn: l.urn, Message: l.clean(text), Ephemeral: true})
}

func (l resourceLog) WarnRun(text string) {
	l.engine.send(&rpc.LogRequest{Severity: rpc.LogSeverity_WARNING, Message: l.clean(text)})
}
