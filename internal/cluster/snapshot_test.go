package cluster

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/plumbline-dev/plumbline/internal/tree"
)

// shelf serves objects named 0, 1 and so on, all at version 10. The first have generated names.
type shelf struct {
	group           string
	size, generated int
	hidesRemainder  bool

	served reads
}

type reads struct{ metadataPages, wholePages, gets int }

func (s *shelf) kind() schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: s.group, Version: "v1", Kind: "Thing"}
}

func (s *shelf) object(i int, version string) tree.Object {
	return tree.Object{"apiVersion": s.kind().GroupVersion().String(), "metadata": tree.Object{
		"name": fmt.Sprint(i), "uid": fmt.Sprint("uid-", i), "resourceVersion": version,
		"annotations": tree.Object{"pulumi.com/autonamed": fmt.Sprint(i < s.generated)},
	}}
}

func (s *shelf) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	answer := tree.Object{}
	if i, err := strconv.Atoi(path.Base(r.URL.Path)); err == nil {
		s.served.gets++
		answer = s.object(i, "10")
	} else if path.Base(r.URL.Path) == "things" {
		if strings.Contains(r.Header.Get("Accept"), asMetadata) {
			s.served.metadataPages++
		} else {
			s.served.wholePages++
		}
		answer = s.page(r.URL.Query().Get("continue"))
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(answer)
}

func (s *shelf) page(position string) tree.Object {
	from, _ := strconv.Atoi(position)
	to, items, metadata := min(from+pageSize, s.size), []any{}, tree.Object{}
	for i := from; i < to; i++ {
		items = append(items, s.object(i, "10"))
	}
	if to < s.size {
		if metadata["continue"] = fmt.Sprint(to); !s.hidesRemainder {
			metadata["remainingItemCount"] = s.size - to
		}
	}
	return tree.Object{"items": items, "metadata": metadata}
}

func TestASnapshotListsOnlyWhereThatSavesRequests(t *testing.T) {
	const current, outdated, newer = "10", "9", "11"
	for name, c := range map[string]struct {
		shelf       shelf
		from, count int
		recorded    string
		want        reads
	}{
		"nothing has changed":             {shelf{size: 100}, 0, 100, current, reads{1, 0, 0}},
		"two have changed":                {shelf{size: 100}, 0, 2, outdated, reads{1, 0, 2}},
		"all have changed":                {shelf{size: 100}, 0, 100, outdated, reads{1, 1, 2}},
		"all have generated names":        {shelf{size: 100, generated: 100}, 0, 100, outdated, reads{1, 1, 0}},
		"a few others have such names":    {shelf{size: 100, generated: 10}, 0, 1, outdated, reads{1, 0, 1}},
		"a crowd has such names":          {shelf{size: 5000, generated: 5000}, 0, 1, outdated, reads{1, 0, 1}},
		"a few at the back of a crowd":    {shelf{size: 5000}, 4990, 10, current, reads{1, 0, 10}},
		"a crowd of untold size":          {shelf{size: 5000, hidesRemainder: true}, 4990, 10, current, reads{1, 0, 10}},
		"two pages of our own":            {shelf{size: 1000}, 0, 1000, current, reads{2, 0, 5}},
		"workloads":                       {shelf{group: "apps", size: 100}, 0, 100, outdated, reads{0, 1, 0}},
		"a workload refreshed since then": {shelf{group: "apps", size: 100}, 0, 1, newer, reads{0, 1, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			isolate(t)
			server := httptest.NewServer(&c.shelf)
			cluster := New(Config{Kubeconfig: kubeconfig(server.URL)})
			for i := c.from; i < c.from+c.count; i++ {
				ref := Ref{Resource: Resource{Kind: c.shelf.kind(), Plural: "things"}, Name: fmt.Sprint(i)}
				live, err := cluster.Observe(t.Context(), ref, c.shelf.object(i, c.recorded))
				require.NoError(t, err)
				require.Equal(t, c.shelf.object(i, current)["metadata"], live["metadata"])
			}
			server.Close()
			require.Equal(t, c.want, c.shelf.served)
		})
	}
}
