package provider

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"

	"github.com/plumbline-dev/plumbline/internal/resource"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// bookmark is what a continuation token holds. The limit spans pages, so it counts what was sent.
type bookmark struct {
	Position string
	Sent     int64
}

const largestPage = 500

// List streams one page of the objects that a query selects.
func (s *Server) List(req *rpc.ListRequest, stream grpc.ServerStreamingServer[rpc.ListResponse]) error {
	query := decode(req.GetQuery()).Object
	if tree.HasUnknown(query) {
		return stream.Send(&rpc.ListResponse{Response: &rpc.ListResponse_Computed_{Computed: &rpc.ListResponse_Computed{}}})
	}
	kind, _, tokenErr := parseToken(req.GetToken(), nil)
	filter, queryErr := parseQuery(query)
	at, bookmarkErr := parseBookmark(req.GetContinuationToken())
	p, configErr := s.configured()
	if err := errors.Join(tokenErr, queryErr, bookmarkErr, configErr); err != nil {
		return err
	}
	size := int64(largestPage)
	for _, bound := range []int64{req.GetPageSize(), req.GetLimit() - at.Sent} {
		if bound > 0 {
			size = min(size, bound)
		}
	}
	listed, position, err := p.manager.List(stream.Context(), kind, filter, size, at.Position)
	if err != nil {
		return err
	}
	for _, object := range listed {
		result := &rpc.ListResponse_Result{Id: object.ID, Name: object.Name}
		if err := stream.Send(&rpc.ListResponse{Response: &rpc.ListResponse_Result_{Result: result}}); err != nil {
			return err
		}
	}
	at = bookmark{position, at.Sent + int64(len(listed))}
	if position == "" || req.GetLimit() > 0 && at.Sent >= req.GetLimit() {
		return nil
	}
	text, _ := json.Marshal(at)
	next := &rpc.ListResponse_Continuation{ContinuationToken: base64.RawURLEncoding.EncodeToString(text)}
	return stream.Send(&rpc.ListResponse{Response: &rpc.ListResponse_Continuation_{Continuation: next}})
}

func parseQuery(query tree.Object) (resource.Filter, error) {
	for key, value := range query {
		if _, isText := value.(string); value != nil && !isText || !slices.Contains([]string{"namespace", "name", "labelSelector", "fieldSelector"}, key) {
			return resource.Filter{}, fmt.Errorf("the query's %s cannot be used; it takes the strings namespace, name, labelSelector and fieldSelector", key)
		}
	}
	return resource.Filter{
		Namespace: tree.String(query, "namespace"), Name: tree.String(query, "name"),
		Labels: tree.String(query, "labelSelector"), Fields: tree.String(query, "fieldSelector"),
	}, nil
}

func parseBookmark(token string) (at bookmark, err error) {
	if text, err := base64.RawURLEncoding.DecodeString(token); token != "" && (err != nil || json.Unmarshal(text, &at) != nil) {
		return at, errors.New("the continuation token is not from this provider; list from the start")
	}
	return at, nil
}
