package e2e

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/plumbline-dev/plumbline/e2e/testbed"
)

// reads counts requests by verb and resource, as in "list secrets".
func reads(requests []request) map[string]int {
	counts := map[string]int{}
	for _, r := range requests {
		if r.Verb == "get" || r.Verb == "list" {
			counts[r.Verb+" "+r.ObjectRef.Resource]++
		}
	}
	return counts
}

func numbered(n int, manifest func(name string) string, prefix string) (manifests []string) {
	for i := range n {
		manifests = append(manifests, manifest(fmt.Sprint(prefix, i)))
	}
	return manifests
}

func labelledConfigMap(name string) string {
	return `{apiVersion: v1, kind: ConfigMap, metadata: {name: ` + name + `, labels: {team: a}}, data: {foo: bar}}`
}

func TestAPreviewReadsKindsAndNotObjects(t *testing.T) {
	s, proxy := newStack(t).proxied()
	s.declare(apps(8)...)
	s.up()
	s.kubectl("wait --for=condition=Available deployments --all --timeout=2m") // so no Deployment has the recorded version
	var all atomic.Int64
	proxy.Meddle(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		all.Add(1)
		forward.ServeHTTP(w, r)
	})
	// A second list is for the objects with generated names, whose versions change after they are recorded.
	require.Equal(t, map[string]int{"list configmaps": 2, "list services": 2, "list deployments": 1}, reads(s.requests(s.settled)))
	require.EqualValues(t, 8, all.Load(), "the others are two for discovery and the index of schemas")

	s.kubectl("set image deployment/web1 web=edited")
	s.kubectl(`patch cm/settings1 -p {"data":{"version":"edited"}}`)
	s.as(testbed.Reader).plans(ops{"web1": "update", "settings1": "update"})
}

func TestAKindIsListedWithoutWaitingForDiscovery(t *testing.T) {
	s, proxy := newStack(t).proxied()
	s.declare(apps(1)...)
	s.up()
	listed, noteListed := context.WithCancel(t.Context())
	defer noteListed()
	var overlapped atomic.Bool
	proxy.Meddle(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/deployments") {
			noteListed()
		} else if r.URL.Path == "/apis/apps/v1" {
			select {
			case <-listed.Done():
				overlapped.Store(true)
			case <-time.After(20 * time.Second):
			}
		}
		forward.ServeHTTP(w, r)
	})
	s.settled()
	require.True(t, overlapped.Load())
}

func TestDriftIsSeenBeyondTheFirstPageOfAList(t *testing.T) {
	s, proxy := newStack(t).proxied()
	s.create(numbered(510, labelledConfigMap, "crowd")...)
	s.declare(numbered(10, labelledConfigMap, "ours")...)
	s.up()
	fewReads := map[string]int{"list configmaps": 2, "get configmaps": 2}
	require.Equal(t, fewReads, reads(s.requests(s.settled)))

	// An aggregated API may have neither protobuf nor lists of metadata.
	proxy.Meddle(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		r.Header.Set("Accept", "application/json")
		forward.ServeHTTP(w, r)
	})
	require.Equal(t, fewReads, reads(s.requests(s.settled)))
	proxy.Meddle(nil)

	s.kubectl("delete cm/ours9")
	want := ops{"ours9": "update"}
	for _, edited := range [][]string{{"ours0"}, {"ours1", "ours2", "ours3", "ours4", "ours5", "ours6", "ours7", "ours8"}} {
		s.kubectl("label cm " + strings.Join(edited, " ") + " team-")
		for _, name := range edited {
			want[name] = "update"
		}
		s.plans(want)
	}
	s.up()
	s.settled()
}

func TestARunOfReplacementsDoesNotListAfterEach(t *testing.T) {
	s := newStack(t)
	s.declare(numbered(8, labelledConfigMap, "ours")...)
	s.up()
	s.edit("foo: bar", "foo: baz")
	snapshots := 0
	for _, r := range s.requests(func() { s.pulumi(up + " --parallel=1") }) {
		if r.Verb == "list" && strings.Contains(r.RequestURI, "limit=500") {
			snapshots++
		}
	}
	require.Equal(t, 1, snapshots)
	s.has("cm/ours7", "data.foo", "baz")
}

func TestADeleteEndsThoughTheWatchBringsNothing(t *testing.T) {
	s, proxy := newStack(t).proxied()
	s.declare(numbered(3, labelledConfigMap, "ours")...)
	s.edit("labels: {team: a}", "annotations: {pulumi.com/deletionPropagationPolicy: background, pulumi.com/timeoutSeconds: '20'}")
	s.up()
	proxy.Meddle(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		switch query := r.URL.Query(); {
		case query.Get("watch") != "":
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		case query.Get("limit") == "1":
			_, _ = fmt.Fprint(w, `{"metadata": {"resourceVersion": "1"}}`) // so the watch seems to have missed nothing
		default:
			forward.ServeHTTP(w, r)
		}
	})
	s.pulumi(destroy + " --parallel=1")
	require.Zero(t, s.count("configmaps"))
}
