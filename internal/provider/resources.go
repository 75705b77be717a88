package provider

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/urn"
	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/plumbline-dev/plumbline/internal/component"
	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/resource"
	"github.com/plumbline-dev/plumbline/internal/state"
)

// call is one request about one resource.
type call struct {
	resource.Lifecycle
	subject resource.Subject
	log     resourceLog
}

// begin prepares a call. inputs are the newest that the request has; stored may be empty.
func (s *Server) begin(rawURN string, inputs state.Document, stored resource.Stored) (call, error) {
	id, err := urn.Parse(rawURN)
	if err != nil {
		return call{}, err
	}
	kind, patch, err := parseToken(string(id.Type()), inputs.Object)
	if err != nil {
		return call{}, err
	}
	p, err := s.configured()
	if err != nil {
		return call{}, err
	}
	lifecycle := p.objects
	switch string(id.Type()) {
	case releaseType:
		lifecycle = p.releases
	case component.HooksType:
		lifecycle = component.Hooks{Objects: p.manager}
	}
	// The outputs' own marks cover whole lists, and would mask much that is not secret.
	redactor := state.NewRedactor(inputs, stored.Inputs, state.Document{Object: stored.Outputs.Object}.WithSecretData())
	log := resourceLog{&s.engine, rawURN, redactor}
	return call{lifecycle, resource.Subject{URN: rawURN, Name: id.Name(), Kind: kind, Patch: patch, Log: log, Redactor: redactor}, log}, nil
}

// failure cleans an error for the user.
func (c call) failure(err error) error { return errors.New(c.log.clean(err.Error())) }

// partial is failure for a call that may have left an object, which the engine must then record.
func (c call) partial(err error, result resource.Result, inputs *structpb.Struct) error {
	if result.ID == "" {
		return c.failure(err)
	}
	text := c.log.clean(err.Error())
	detailed, err := status.New(codes.Unknown, text).WithDetails(
		&rpc.ErrorResourceInitFailed{Id: result.ID, Properties: encode(result.Outputs), Inputs: inputs, Reasons: []string{text}})
	return cmp.Or(err, detailed.Err())
}

// Check validates and completes a resource's inputs.
func (s *Server) Check(ctx context.Context, req *rpc.CheckRequest) (*rpc.CheckResponse, error) {
	olds, news := decode(req.GetOlds()), decode(req.GetNews())
	c, err := s.begin(req.GetUrn(), news, resource.Stored{Inputs: olds})
	if err != nil {
		return nil, err
	}
	naming := resource.Naming{
		Seed: req.GetRandomSeed(), Proposed: req.GetAutonaming().GetProposedName(),
		Disabled: req.GetAutonaming().GetMode() == rpc.CheckRequest_AutonamingOptions_DISABLE,
	}
	checked, failures, err := c.Check(ctx, resource.CheckRequest{Subject: c.subject, Olds: olds, News: news, Naming: naming})
	if err != nil {
		return nil, c.failure(err)
	}
	response := &rpc.CheckResponse{Inputs: encode(checked)}
	for _, failure := range failures {
		// With a property named, the engine would print that property's value.
		response.Failures = append(response.Failures, &rpc.CheckFailure{Reason: c.log.clean(failure)})
	}
	return response, nil
}

// changeRequest is what Diff and Update have in common.
type changeRequest interface {
	GetId() string
	GetUrn() string
	GetOlds() *structpb.Struct
	GetOldInputs() *structpb.Struct
	GetNews() *structpb.Struct
	GetIgnoreChanges() []string
}

func (s *Server) beginChange(req changeRequest) (call, resource.ChangeRequest, error) {
	change := resource.ChangeRequest{
		Stored: resource.Stored{ID: req.GetId(), Outputs: decode(req.GetOlds()), Inputs: decode(req.GetOldInputs())},
		News:   decode(req.GetNews()),
	}
	c, err := s.begin(req.GetUrn(), change.News, change.Stored)
	if err == nil {
		change.Subject = c.subject
		change.Ignore, err = parseIgnoreChanges(req.GetIgnoreChanges())
	}
	return c, change, err
}

var diffKinds = map[plan.Op][2]rpc.PropertyDiff_Kind{
	plan.Add:    {rpc.PropertyDiff_ADD, rpc.PropertyDiff_ADD_REPLACE},
	plan.Update: {rpc.PropertyDiff_UPDATE, rpc.PropertyDiff_UPDATE_REPLACE},
	plan.Delete: {rpc.PropertyDiff_DELETE, rpc.PropertyDiff_DELETE_REPLACE},
}

// Diff plans a resource.
func (s *Server) Diff(ctx context.Context, req *rpc.DiffRequest) (*rpc.DiffResponse, error) {
	c, change, err := s.beginChange(req)
	if err != nil {
		return nil, err
	}
	difference, err := c.Diff(ctx, change)
	if err != nil {
		return nil, c.failure(err)
	}
	response := &rpc.DiffResponse{
		Changes: rpc.DiffResponse_DIFF_NONE, DeleteBeforeReplace: difference.DeleteFirst,
		HasDetailedDiff: true, DetailedDiff: map[string]*rpc.PropertyDiff{},
	}
	if difference.Changes {
		response.Changes = rpc.DiffResponse_DIFF_SOME
	}
	for _, edit := range difference.Edits {
		kind, key := diffKinds[edit.Op][0], edit.Path[0].Name
		if edit.Effect == plan.Replaces {
			kind, response.Replaces = diffKinds[edit.Op][1], append(response.Replaces, key)
		}
		response.Diffs = append(response.Diffs, key)
		response.DetailedDiff[edit.Path.Positional()] = &rpc.PropertyDiff{Kind: kind, InputDiff: true}
	}
	if difference.Unready {
		response.Changes, response.Replaces = rpc.DiffResponse_DIFF_SOME, append(response.Replaces, "status")
		response.DetailedDiff["status"] = &rpc.PropertyDiff{Kind: rpc.PropertyDiff_DELETE_REPLACE}
	}
	response.Diffs, response.Replaces = slices.Compact(response.Diffs), slices.Compact(response.Replaces)
	return response, nil
}

// Create makes an object, or previews that.
func (s *Server) Create(ctx context.Context, req *rpc.CreateRequest) (*rpc.CreateResponse, error) {
	inputs := decode(req.GetProperties())
	c, err := s.begin(req.GetUrn(), inputs, resource.Stored{})
	if err != nil {
		return nil, err
	}
	result, err := c.Create(ctx, c.subject, inputs, resource.Action{Preview: req.GetPreview(), Timeout: seconds(req.GetTimeout())})
	if err != nil {
		return nil, c.partial(err, result, req.GetProperties())
	}
	return &rpc.CreateResponse{Id: result.ID, Properties: encode(result.Outputs)}, nil
}

// Read refreshes a resource, or imports an object.
func (s *Server) Read(ctx context.Context, req *rpc.ReadRequest) (*rpc.ReadResponse, error) {
	stored := resource.Stored{ID: req.GetId(), Outputs: decode(req.GetProperties()), Inputs: decode(req.GetInputs())}
	c, err := s.begin(req.GetUrn(), stored.Inputs, stored)
	if err != nil {
		return nil, err
	}
	result, err := c.Read(ctx, c.subject, stored)
	if err != nil {
		return nil, c.partial(err, result, req.GetInputs())
	}
	if result.ID == "" {
		return &rpc.ReadResponse{}, nil
	}
	response := &rpc.ReadResponse{Id: result.ID, Properties: encode(result.Outputs), Inputs: req.GetInputs()}
	if result.Inputs != nil {
		response.Inputs = encode(*result.Inputs)
	}
	return response, nil
}

// Update changes an object, or previews that.
func (s *Server) Update(ctx context.Context, req *rpc.UpdateRequest) (*rpc.UpdateResponse, error) {
	c, change, err := s.beginChange(req)
	if err != nil {
		return nil, err
	}
	result, err := c.Update(ctx, change, resource.Action{Preview: req.GetPreview(), Timeout: seconds(req.GetTimeout())})
	if err != nil {
		return nil, c.partial(err, result, req.GetNews())
	}
	return &rpc.UpdateResponse{Properties: encode(result.Outputs)}, nil
}

// Delete removes an object.
func (s *Server) Delete(ctx context.Context, req *rpc.DeleteRequest) (*emptypb.Empty, error) {
	stored := resource.Stored{ID: req.GetId(), Outputs: decode(req.GetProperties()), Inputs: decode(req.GetOldInputs())}
	c, err := s.begin(req.GetUrn(), stored.Inputs, stored)
	if err != nil {
		return nil, err
	}
	if err := c.Delete(ctx, c.subject, stored, seconds(req.GetTimeout())); err != nil {
		return nil, c.failure(err)
	}
	return &emptypb.Empty{}, nil
}

func seconds(n float64) time.Duration { return time.Duration(n * float64(time.Second)) }
