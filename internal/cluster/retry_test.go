package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/net/http2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAFaultIsWaitedOutForAsLongAsItMayPass(t *testing.T) {
	status := func(code int32, reason metav1.StatusReason, message string) error {
		return &apierrors.StatusError{ErrStatus: metav1.Status{Code: code, Reason: reason, Message: message}}
	}
	_, refused := http.Get(closedAddress()) //nolint:bodyclose // it fails, so there is no body
	secure := httptest.NewUnstartedServer(nil)
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	_, untrusted := http.Get(secure.URL) //nolint:bodyclose // it fails, so there is no body
	for want, faults := range map[time.Duration][]error{
		indefinitely: {
			status(408, "", ""), status(429, "", ""), status(502, "", ""), status(503, "", ""), status(504, "", ""),
			status(500, "InternalError", `Internal error occurred: failed calling webhook "a.example.com"`),
			refused, &net.OpError{Op: "read", Err: syscall.ECONNRESET}, io.EOF, io.ErrUnexpectedEOF, http2.StreamError{},
			&net.OpError{Op: "dial", Err: &net.DNSError{IsTimeout: true}},
		},
		time.Minute:      {status(500, "InternalError", "etcdserver: leader changed")},
		10 * time.Second: {status(500, "", "failed to create typed patch object")},
		0: {
			status(400, "", ""), status(401, "", ""), status(403, "", ""), status(404, "", ""), status(409, "", ""), status(422, "", ""), status(501, "", ""),
			untrusted, &net.OpError{Op: "dial", Err: &net.DNSError{IsNotFound: true}},
			&net.OpError{Op: "remote error", Err: errors.New("tls: bad certificate")}, errors.New("getting credentials: exec: not found"),
		},
	} {
		for _, fault := range faults {
			require.Error(t, fault)
			require.Equal(t, want, mayPassWithin(&url.Error{Op: "Get", Err: fault}), fault)
		}
	}
}

// serve starts a cluster that gives its nth request, the probe being the first, to handle.
func serve(t *testing.T, handle func(n int32, w http.ResponseWriter)) (*Cluster, *atomic.Int32) {
	isolate(t)
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		handle(requests.Add(1), w)
	}))
	t.Cleanup(server.Close)
	return New(Config{Kubeconfig: kubeconfig(server.URL)}), &requests
}

func refuse(w http.ResponseWriter, code int) {
	w.WriteHeader(code)
	_, _ = fmt.Fprintf(w, `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": %d, "message": "not now"}`, code)
}

func TestAWriteIsRepeatedUntilItIsAnswered(t *testing.T) {
	c, requests := serve(t, func(n int32, w http.ResponseWriter) {
		switch n {
		case 2:
			panic(http.ErrAbortHandler) // drops the connection
		case 3:
			refuse(w, 503)
		default:
			_, _ = io.WriteString(w, `{"kind": "Pod"}`)
		}
	})
	created, err := c.Create(t.Context(), Ref{Resource: Resource{Plural: "pods"}}, map[string]any{}, WriteOptions{})
	require.NoError(t, err)
	require.Equal(t, "Pod", created["kind"])
	require.EqualValues(t, 4, requests.Load())
}

func TestRepeatingEndsWithTheServersOwnError(t *testing.T) {
	stopped, stop := context.WithCancel(t.Context())
	stop()
	for name, c := range map[string]struct {
		code, attempts int
		patience       Patience
	}{
		"a final answer":    {403, 1, Patience{}},
		"patience runs out": {503, fewestAttempts, Patience{Limit: 1}},
		"an interrupt":      {503, 1, Patience{Stop: stopped}},
	} {
		cluster, requests := serve(t, func(n int32, w http.ResponseWriter) {
			if n > 1 {
				refuse(w, c.code)
			}
		})
		_, err := cluster.getRaw(WithPatience(t.Context(), c.patience), "/version")
		require.ErrorContains(t, err, "not now", name)
		require.EqualValues(t, 1+c.attempts, requests.Load(), name)
	}
}

func TestRetryAfterIsReadFromTheAnswer(t *testing.T) {
	c, _ := serve(t, func(_ int32, w http.ResponseWriter) { w.Header().Set("Retry-After", "7") })
	client, err := c.client(t.Context())
	require.NoError(t, err)
	var asked time.Duration
	client.Get().Do(context.WithValue(t.Context(), retryAfterKey{}, &asked))
	require.Equal(t, 7*time.Second, asked)
}

func TestReadsRememberRejectedCredentialsButReachTriesAgain(t *testing.T) {
	c, requests := serve(t, func(n int32, w http.ResponseWriter) {
		if n == 1 {
			refuse(w, 401)
		}
	})
	for range 2 {
		_, err := c.getRaw(t.Context(), "/version")
		require.True(t, IsUnreachable(err))
		require.ErrorContains(t, err, "credentials")
	}
	require.EqualValues(t, 1, requests.Load())
	require.NoError(t, c.Reach(t.Context()))
}

func TestRenderingTakesTheNamespaceWithoutARequest(t *testing.T) {
	c, requests := serve(t, func(int32, http.ResponseWriter) {})
	c.config.Offline = true
	namespace, _ := c.DefaultNamespace(t.Context())
	require.Equal(t, "shop", namespace)
	require.True(t, IsUnreachable(c.Reach(t.Context())))
	require.Zero(t, requests.Load())
}

func TestALoginPageMakesNothingLookGone(t *testing.T) {
	c, _ := serve(t, func(_ int32, w http.ResponseWriter) { _, _ = fmt.Fprint(w, "<html>") })
	_, err := c.Resolve(t.Context(), coreVersion.WithKind("Secret"))
	require.ErrorContains(t, err, "discovering v1")
	require.False(t, IsUnreachable(err), "deleteUnreachable would drop the resources")
	require.Nil(t, AsUnknownKind(err), "their objects would count as deleted")
}
