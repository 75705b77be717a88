package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/urn"
	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/resource"
	"github.com/plumbline-dev/plumbline/internal/shape"
	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// call is one request about one resource.
type call struct {
	*resource.Manager
	subject resource.Subject
	log     resourceLog
}

// begin prepares a call. inputs are the newest that the request has; stored may be empty.
func (s *Server) begin(rawURN string, inputs state.Document, stored resource.Stored) (call, error) {
	id, err := urn.Parse(rawURN)
	if err != nil {
		return call{}, err
	}
	kind, err := parseToken(string(id.Type()), inputs.Object)
	if err != nil {
		return call{}, err
	}
	manager := s.manager.Load()
	if manager == nil {
		return call{}, errors.New("the provider is not configured")
	}
	// The outputs' own marks cover whole lists, and would mask much that is not secret.
	redactor := state.NewRedactor(inputs, stored.Inputs, state.Document{Object: stored.Outputs.Object}.WithSecretData())
	log := resourceLog{&s.engine, rawURN, redactor}
	return call{manager, resource.Subject{URN: rawURN, Name: id.Name(), Kind: kind, Log: log, Redactor: redactor}, log}, nil
}

// failure cleans an error for the user.
func (c call) failure(err error) error { return errors.New(c.log.clean(err.Error())) }

// parseToken reads kubernetes:<group>/<version>:<Kind>.
func parseToken(token string, inputs tree.Object) (schema.GroupVersionKind, error) {
	parts := strings.Split(token, ":")
	if len(parts) != 3 {
		return schema.GroupVersionKind{}, fmt.Errorf("%s is not a resource type such as kubernetes:apps/v1:Deployment", token)
	}
	version, err := schema.ParseGroupVersion(strings.TrimPrefix(parts[1], "core/"))
	kind := version.WithKind(parts[2])
	_, builtinList := shape.BuiltinScope(schema.GroupKind{Group: kind.Group, Kind: strings.TrimSuffix(kind.Kind, "List")})
	switch {
	case err != nil || version.Version == "":
		return kind, fmt.Errorf("%s: %q is not an apiVersion such as apps/v1", token, parts[1])
	case token == "kubernetes:helm.sh/v3:Release":
		return kind, notBuiltYet("Helm releases")
	case kind.Kind == tree.String(inputs, "kind")+"Patch":
		return kind, notBuiltYet("Patch resources")
	case builtinList && strings.HasSuffix(kind.Kind, "List"):
		return kind, fmt.Errorf("%s is a list, not an object; declare each of its items as a resource", token)
	}
	return kind, nil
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
		return nil, c.failure(err)
	}
	return &rpc.CreateResponse{Id: result.ID, Properties: encode(result.Outputs)}, nil
}

// Read refreshes a resource.
func (s *Server) Read(ctx context.Context, req *rpc.ReadRequest) (*rpc.ReadResponse, error) {
	stored := resource.Stored{ID: req.GetId(), Outputs: decode(req.GetProperties()), Inputs: decode(req.GetInputs())}
	c, err := s.begin(req.GetUrn(), stored.Inputs, stored)
	if err != nil {
		return nil, err
	}
	result, err := c.Read(ctx, c.subject, stored)
	if err != nil {
		return nil, c.failure(err)
	}
	if result.ID == "" {
		return &rpc.ReadResponse{}, nil
	}
	return &rpc.ReadResponse{Id: result.ID, Properties: encode(result.Outputs), Inputs: req.GetInputs()}, nil
}

// Update changes an object, or previews that.
func (s *Server) Update(ctx context.Context, req *rpc.UpdateRequest) (*rpc.UpdateResponse, error) {
	c, change, err := s.beginChange(req)
	if err != nil {
		return nil, err
	}
	result, err := c.Update(ctx, change, resource.Action{Preview: req.GetPreview(), Timeout: seconds(req.GetTimeout())})
	if err != nil {
		return nil, c.failure(err)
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
