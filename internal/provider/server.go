// Package provider speaks the Pulumi provider protocol: it decodes, calls and encodes.
package provider

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime/debug"
	"sync/atomic"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/plumbline-dev/plumbline/internal/build"
	"github.com/plumbline-dev/plumbline/internal/component"
	"github.com/plumbline-dev/plumbline/internal/release"
	"github.com/plumbline-dev/plumbline/internal/resource"
	"github.com/plumbline-dev/plumbline/internal/schema"
)

// largestMessage is the engine's own limit.
const largestMessage = 400 << 20

// standingWorkers spare the calls that come one at a time from growing a new stack each. Others get a goroutine.
const standingWorkers = 2

// Server is the plugin.
type Server struct {
	rpc.UnimplementedResourceProviderServer
	version  string
	engine   engineLog
	provider atomic.Pointer[provider]
}

// provider is the plugin once it is configured.
type provider struct {
	// reference is how a resource names this provider to the engine.
	reference string
	manager   *resource.Manager

	objects    resource.Lifecycle
	releases   *release.Manager
	components component.Builder
}

func (s *Server) configured() (*provider, error) {
	if p := s.provider.Load(); p != nil {
		return p, nil
	}
	return nil, errors.New("the provider is not configured")
}

func (s *Server) stopWaiting() {
	if p, err := s.configured(); err == nil {
		p.manager.Cancel()
		p.releases.Objects.Cancel()
	}
}

// Serve listens on loopback, announces the port on out, and serves until ctx ends.
// engineAddress may be empty, if the engine is going to attach.
func Serve(ctx context.Context, version, engineAddress string, out io.Writer) error {
	s := &Server{version: version}
	if err := s.engine.dial(engineAddress); err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	server := grpc.NewServer(grpc.MaxRecvMsgSize(largestMessage), grpc.UnaryInterceptor(survivePanics), grpc.NumStreamWorkers(standingWorkers))
	rpc.RegisterResourceProviderServer(server, s)
	forgoShutdown := context.AfterFunc(ctx, func() {
		s.stopWaiting()
		server.GracefulStop()
	})
	if engineAddress != "" {
		// Left behind by a killed engine, the plugin would go on writing beside the next run.
		go s.engine.onLoss(ctx, func() {
			forgoShutdown()
			server.Stop()
		})
	}
	if _, err := fmt.Fprintln(out, listener.Addr().(*net.TCPAddr).Port); err != nil {
		return err
	}
	return server.Serve(listener)
}

// survivePanics fails one call instead of the process, whose other writes must still be recorded.
func survivePanics(ctx context.Context, req any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (response any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a bug in Plumbline, please report it: %v\n%s", cause, debug.Stack())
		}
	}()
	return handle(ctx, req)
}

// Handshake says what the plugin accepts.
func (s *Server) Handshake(_ context.Context, req *rpc.ProviderHandshakeRequest) (*rpc.ProviderHandshakeResponse, error) {
	return &rpc.ProviderHandshakeResponse{AcceptSecrets: true, SupportsAutonamingConfiguration: true}, s.engine.dial(req.GetEngineAddress())
}

// Attach connects a plugin that was started by hand.
func (s *Server) Attach(_ context.Context, req *rpc.PluginAttach) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, s.engine.dial(req.GetAddress())
}

// GetPluginInfo reports the version.
func (s *Server) GetPluginInfo(context.Context, *emptypb.Empty) (*rpc.PluginInfo, error) {
	return &rpc.PluginInfo{Version: s.version}, nil
}

// GetSchema serves the package schema.
func (s *Server) GetSchema(_ context.Context, req *rpc.GetSchemaRequest) (*rpc.GetSchemaResponse, error) {
	if req.GetVersion() != 0 {
		return nil, fmt.Errorf("schema version %d is not supported", req.GetVersion())
	}
	text, err := schema.Package(build.SDKVersion)
	return &rpc.GetSchemaResponse{Schema: text}, err
}

// Cancel stops the waits. The engine also calls it at the end of every run.
func (s *Server) Cancel(context.Context, *emptypb.Empty) (*emptypb.Empty, error) {
	if p, err := s.configured(); err == nil {
		p.manager.ClearMarks()
	}
	s.stopWaiting()
	return &emptypb.Empty{}, nil
}

func notBuiltYet(what string) error {
	return status.Errorf(codes.Unimplemented, "this release of Plumbline does not support %s yet; use the official provider for it", what)
}

// Parameterize is not built yet.
func (s *Server) Parameterize(context.Context, *rpc.ParameterizeRequest) (*rpc.ParameterizeResponse, error) {
	return nil, notBuiltYet("packages generated from CRDs")
}

// GetMapping is not built yet. The engine takes Unimplemented to mean that there are no mappings.
func (s *Server) GetMapping(context.Context, *rpc.GetMappingRequest) (*rpc.GetMappingResponse, error) {
	return nil, notBuiltYet("mappings from Terraform")
}

// GetMappings is not built yet.
func (s *Server) GetMappings(context.Context, *rpc.GetMappingsRequest) (*rpc.GetMappingsResponse, error) {
	return nil, notBuiltYet("mappings from Terraform")
}
