package e2e

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"testing"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/structpb"
)

// dial starts a plugin by hand, for the calls that no stable command of the CLI makes.
func (s *stack) dial(plugin string) rpc.ResourceProviderClient {
	command := s.command(plugin)
	stdout, err := command.StdoutPipe()
	require.NoError(s.t, err)
	require.NoError(s.t, command.Start())
	s.t.Cleanup(func() { _ = command.Wait() }) // the test's context kills it
	port, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(s.t, err)
	conn, err := grpc.NewClient("127.0.0.1:"+strings.TrimSpace(port), grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	return rpc.NewResourceProviderClient(conn)
}

func TestListPagesThroughAQuery(t *testing.T) {
	s := newStack(t)
	for _, name := range []string{"a", "b", "c"} {
		s.create(configMap(name+", labels: {test: $NS}", ""))
	}
	client := s.dial(bed.Plugin())
	_, err := client.Configure(t.Context(), &rpc.ConfigureRequest{})
	require.NoError(t, err)
	// list returns the IDs, with a bar after each page.
	list := func(kind, query string, limit, pageSize int64) (string, error) {
		request := &rpc.ListRequest{Token: "kubernetes:core/v1:" + kind, Limit: limit, PageSize: pageSize}
		request.Query, _ = structpb.NewStruct(s.parse(query))
		for got := ""; ; {
			stream, err := client.List(t.Context(), request)
			require.NoError(t, err)
			request.ContinuationToken = ""
			var response *rpc.ListResponse
			for response, err = stream.Recv(); err == nil; response, err = stream.Recv() {
				got += strings.Replace(response.GetResult().GetId(), s.namespace, "ns", 1) + " "
				request.ContinuationToken = response.GetContinuation().GetContinuationToken()
			}
			if !errors.Is(err, io.EOF) {
				return "", err
			}
			if got = strings.TrimSpace(got) + "|"; request.ContinuationToken == "" {
				return got, nil
			}
		}
	}
	for _, test := range []struct {
		kind, query     string
		limit, pageSize int64
		want            string
	}{
		{"ConfigMap", "{labelSelector: test=$NS}", 0, 2, "ns/a ns/b|ns/c|"},
		{"ConfigMap", "{namespace: $NS}", 2, 1, "ns/a|ns/b|"},
		{"ConfigMap", "{namespace: $NS, name: b}", 0, 0, "ns/b|"},
		{"Namespace", "{name: $NS, fieldSelector: status.phase=Active}", 0, 0, "ns|"},
	} {
		got, err := list(test.kind, test.query, test.limit, test.pageSize)
		require.NoError(t, err)
		require.Equal(t, test.want, got, test.query)
	}
	_, err = list("Namespace", "{namespace: a}", 0, 0)
	require.ErrorContains(t, err, "cluster-scoped")
	_, err = list("ConfigMap", "{labels: a}", 0, 0)
	require.ErrorContains(t, err, "the query's labels cannot be used")
}
