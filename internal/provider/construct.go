package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"
	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/plumbline-dev/plumbline/internal/component"
	"github.com/plumbline-dev/plumbline/internal/manifest"
	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Invoke runs one of the functions behind the older components.
func (s *Server) Invoke(ctx context.Context, req *rpc.InvokeRequest) (*rpc.InvokeResponse, error) {
	p, err := s.configured()
	if err != nil {
		return nil, err
	}
	args := decode(req.GetArgs())
	log := resourceLog{&s.engine, "", state.NewRedactor(args)}
	objects, err := p.components.Invoke(ctx, req.GetTok(), args.Object, log.Warn)
	if err != nil {
		return nil, errors.New(log.clean(err.Error()))
	}
	return &rpc.InvokeResponse{Return: encode(state.Document{Object: tree.Object{"result": objects}})}, nil
}

// Construct registers a component and its children.
func (s *Server) Construct(ctx context.Context, req *rpc.ConstructRequest) (*rpc.ConstructResponse, error) {
	p, err := s.configured()
	if err != nil {
		return nil, err
	}
	conn, err := dial(req.GetMonitorEndpoint())
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	c := construction{monitor: rpc.NewResourceMonitorClient(conn), req: req, provider: cmp.Or(req.GetProviders()["kubernetes"], p.reference)}
	if err := c.registerComponent(ctx); err != nil {
		return nil, err
	}

	inputs := decode(req.GetInputs())
	log := resourceLog{&s.engine, c.urn, state.NewRedactor(inputs)}
	children, err := p.components.Build(ctx, component.Request{Type: req.GetType(), Name: req.GetName(), Inputs: inputs, Warn: log.Warn})
	var references any = tree.Unknown{}
	switch {
	case errors.Is(err, manifest.ErrUnknown):
		log.Warn(fmt.Sprintf("%v, so its objects cannot be previewed. Any that are shown as deleted are only unknown, and `up` will keep those that it still has", err))
	case err != nil:
		return nil, errors.New(log.clean(err.Error()))
	default:
		if references, err = c.registerChildren(ctx, children); err != nil {
			return nil, err
		}
	}

	outputs := encode(state.Document{Object: tree.Object{"resources": references}})
	if _, err := c.monitor.RegisterResourceOutputs(ctx, &rpc.RegisterResourceOutputsRequest{Urn: c.urn, Outputs: outputs}); err != nil {
		return nil, err
	}
	dependencies := map[string]*rpc.ConstructResponse_PropertyDependencies{"resources": {Urns: c.childURNs}}
	return &rpc.ConstructResponse{Urn: c.urn, State: outputs, StateDependencies: dependencies}, nil
}

type construction struct {
	monitor  rpc.ResourceMonitorClient
	req      *rpc.ConstructRequest
	provider string

	urn       string
	childURNs []string
}

// dependencies are the component's own, and those of its inputs.
func (c *construction) dependencies() []string {
	urns := slices.Clone(c.req.GetDependencies())
	for _, input := range c.req.GetInputDependencies() {
		urns = append(urns, input.GetUrns()...)
	}
	slices.Sort(urns)
	return slices.Compact(urns)
}

// registerComponent passes on every option. The engine hands protect, retainOnDelete, deletedWith,
// aliases and transforms down to the children.
func (c *construction) registerComponent(ctx context.Context) error {
	req := c.req
	register := &rpc.RegisterResourceRequest{
		Type: req.GetType(), Name: req.GetName(), Parent: req.GetParent(), Object: &structpb.Struct{}, AcceptSecrets: true, AcceptResources: true,
		Dependencies: c.dependencies(), Providers: req.GetProviders(), Aliases: req.GetAliases(), AliasSpecs: true,
		Protect: req.Protect, RetainOnDelete: req.RetainOnDelete, DeletedWith: req.GetDeletedWith(), ReplaceWith: req.GetReplaceWith(),
		ReplacementTrigger: req.GetReplacementTrigger(), ParentStackTraceHandle: req.GetStackTraceHandle(),
	}
	if hooks := req.GetResourceHooks(); hooks != nil {
		register.Hooks = &rpc.RegisterResourceRequest_ResourceHooksBinding{
			BeforeCreate: hooks.GetBeforeCreate(), AfterCreate: hooks.GetAfterCreate(), BeforeUpdate: hooks.GetBeforeUpdate(), AfterUpdate: hooks.GetAfterUpdate(),
			BeforeDelete: hooks.GetBeforeDelete(), AfterDelete: hooks.GetAfterDelete(), OnError: hooks.GetOnError(),
		}
	}
	response, err := c.monitor.RegisterResource(ctx, register)
	c.urn = response.GetUrn()
	return err
}

// registerChildren registers each child as soon as those that it needs are done, and returns references to them.
func (c *construction) registerChildren(ctx context.Context, children []component.Child) ([]any, error) {
	responses, done := make([]*rpc.RegisterResourceResponse, len(children)), make([]chan struct{}, len(children))
	for i := range done {
		done[i] = make(chan struct{})
	}
	group, ctx := errgroup.WithContext(ctx)
	for i, child := range children {
		group.Go(func() (err error) {
			register := c.requestFor(child)
			for _, needed := range child.Needs {
				select {
				case <-done[needed]:
					register.Dependencies = append(register.Dependencies, responses[needed].GetUrn())
				case <-ctx.Done():
					return ctx.Err()
				}
			}
			if child.Follows != nil {
				register.Object.Fields["event"] = cmp.Or(responses[*child.Follows].GetObject().GetFields()["event"], structpb.NewNullValue())
			}
			if responses[i], err = c.monitor.RegisterResource(ctx, register, grpc.MaxCallRecvMsgSize(largestMessage)); err == nil {
				close(done[i])
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	references := []any{}
	for i, response := range responses {
		if c.childURNs = append(c.childURNs, response.GetUrn()); children[i].Type != component.HooksType { // no SDK has a class for it
			references = append(references, tree.Object{sig.Key: sig.ResourceReference, "urn": response.GetUrn(), "id": response.GetId()})
		}
	}
	return references, nil
}

func (c *construction) requestFor(child component.Child) *rpc.RegisterResourceRequest {
	register := &rpc.RegisterResourceRequest{
		Type: child.Type, Name: child.Name, Parent: c.urn, Custom: true, Object: encode(child.Inputs), Provider: c.provider,
		Dependencies: c.dependencies(), Protect: c.req.Protect, RetainOnDelete: c.req.RetainOnDelete, DeletedWith: c.req.GetDeletedWith(),
		AcceptSecrets: true, AcceptResources: true, AliasSpecs: true, SupportsPartialValues: true, SupportsResultReporting: true,
		// Without these, the engine would take every input to depend on every dependency, and replace the child along with one.
		PropertyDependencies: map[string]*rpc.RegisterResourceRequest_PropertyDependencies{"kind": {}},
	}
	if child.Retain {
		register.RetainOnDelete = new(true)
	}
	return register
}
