// Package cluster is the connection to one Kubernetes cluster: kubeconfig, discovery, schemas and objects.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/plumbline-dev/plumbline/internal/shape"
	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// probeTimeout leaves room for an exec credential plugin to log in.
const probeTimeout = 30 * time.Second

// Cluster loads what it needs on first use, and is safe for concurrent use.
type Cluster struct {
	config Config

	connection memo[struct{}, *connection]
	uid        memo[struct{}, string]
	discovery  memo[schema.GroupVersion, []Resource]
	index      memo[struct{}, map[string]string]
	documents  memo[string, *shape.Document]
	shapes     memo[schema.GroupVersionKind, *shape.Type]
	snapshots  memo[collection, *snapshot]
	unrecorded memo[collection, map[string][]string]
	scalers    memo[string, []any]
	feeds      memo[collection, *feed]
	version    memo[struct{}, *version.Version]

	written sync.Map                  // the Refs of which the snapshots are out of date
	deleted atomic.Bool               // the snapshots have been dropped at least once
	outage  atomic.Pointer[time.Time] // since when no request has been answered
}

type connection struct {
	loaded
	client *rest.RESTClient
	core   []byte // the discovery document of the core kinds
	err    error  // why the server did not answer
}

// UnreachableError says that the cluster cannot be used at all.
type UnreachableError struct {
	Server string // empty if the kubeconfig is at fault
	Cause  error
}

func (e *UnreachableError) Error() string {
	switch {
	case e.Server == "":
		return fmt.Sprintf("the kubeconfig cannot be used: %v", e.Cause)
	case apierrors.IsUnauthorized(e.Cause):
		return fmt.Sprintf("the cluster at %s does not accept the kubeconfig's credentials; renew them", e.Server)
	}
	cause := e.Cause
	if request, ok := errors.AsType[*url.Error](cause); ok {
		cause = request.Err
	}
	return fmt.Sprintf("the cluster at %s is unreachable: %v; check the kubeconfig and the network", e.Server, cause)
}

// IsUnreachable reports whether err is an UnreachableError.
func IsUnreachable(err error) bool {
	_, is := errors.AsType[*UnreachableError](err)
	return is
}

// New does no I/O.
func New(config Config) *Cluster { return &Cluster{config: config} }

// Offline reports whether the provider is to use no cluster.
func (c *Cluster) Offline() bool { return c.config.Offline }

func (c *Cluster) connect(ctx context.Context) (*connection, error) {
	return c.connection.get(struct{}{}, func() (*connection, error) {
		config, err := c.config.load()
		if err != nil {
			return nil, &UnreachableError{Cause: err}
		}
		if c.config.Offline {
			return &connection{loaded: config, err: &UnreachableError{Cause: errors.New("renderYamlToDirectory uses no cluster")}}, nil
		}
		restConfig := dynamic.ConfigFor(config.rest)
		restConfig.WarningHandlerWithContext = warningRelay{}
		restConfig.Wrap(func(next http.RoundTripper) http.RoundTripper { return retryAfterReader{next} })
		client, err := rest.UnversionedRESTClientFor(restConfig)
		if err != nil {
			return nil, &UnreachableError{Cause: err}
		}
		conn := &connection{loaded: config, client: client}
		// The outcome is remembered, so one resource's timeout must not decide it.
		ctx, cancel := context.WithTimeout(WithPatience(context.WithoutCancel(ctx), Patience{Limit: probePatience}), probeTimeout)
		defer cancel()
		// Nearly every run needs the core kinds, so asking for them serves as the probe.
		if conn.core, err = c.answer(ctx, client.Get().AbsPath(apiPath(coreVersion))); err != nil {
			conn.err = &UnreachableError{Server: conn.server(), Cause: err}
		}
		return conn, nil
	})
}

func (conn *connection) server() string {
	if parsed, err := url.Parse(conn.rest.Host); err == nil && parsed.User != nil {
		parsed.User = nil
		return parsed.String()
	}
	return conn.rest.Host
}

func (c *Cluster) client(ctx context.Context) (*rest.RESTClient, error) {
	conn, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	return conn.client, conn.err
}

// Reach returns an UnreachableError unless the cluster answers. Reads remember a failure, so that
// a preview pays for one timeout only. Reach tries again, since the run may have built the cluster since.
func (c *Cluster) Reach(ctx context.Context) error {
	c.connection.forgetIf(func(conn *connection, err error) bool { return err != nil || conn.err != nil })
	_, err := c.client(ctx)
	return err
}

// DefaultNamespace is the namespace for objects that name none, if the kubeconfig lets it be known.
func (c *Cluster) DefaultNamespace(ctx context.Context) (namespace string, known bool) {
	if c.config.Namespace != "" {
		return c.config.Namespace, true
	}
	if conn, err := c.connect(ctx); err == nil {
		return conn.namespace, true
	}
	return "default", false
}

// Identity returns as much of the cluster's identity as the credentials can see.
func (c *Cluster) Identity(ctx context.Context) state.Cluster {
	identity := state.Cluster{Identifier: c.config.Identifier}
	conn, err := c.connect(ctx)
	if err != nil {
		return identity
	}
	identity.Server, identity.CA = conn.server(), caDigest(conn.rest)
	if conn.err != nil {
		return identity
	}
	identity.UID, err = c.uid.get(struct{}{}, func() (string, error) {
		namespaces := Resource{Kind: schema.GroupVersionKind{Version: "v1", Kind: "Namespace"}, Plural: "namespaces"}
		system, err := c.Get(ctx, Ref{Resource: namespaces, Name: "kube-system"})
		return tree.String(system, "metadata", "uid"), err
	})
	if err != nil && !apierrors.IsForbidden(err) {
		c.uid.forget(struct{}{})
	}
	return identity
}

// OlderThan reports whether the server is known to be older than a release such as 1.24.
func (c *Cluster) OlderThan(ctx context.Context, major, minor uint) bool {
	running, err := c.version.get(struct{}{}, func() (*version.Version, error) {
		var info struct{ GitVersion string }
		if err := c.getJSON(ctx, "/version", &info); err != nil {
			return nil, err
		}
		return version.ParseGeneric(info.GitVersion)
	})
	return err == nil && running.Major() > 0 && running.LessThan(version.MajorMinor(major, minor))
}

// Distinct reports whether two configurations lead to different clusters. A new address or
// certificate is not enough, if both still answer and have the same kube-system.
func Distinct(ctx context.Context, a, b Config) bool {
	x, errX := a.load()
	y, errY := b.load()
	if errX != nil || errY != nil || x.rest.Host == y.rest.Host && caDigest(x.rest) == caDigest(y.rest) {
		return false
	}
	a.Identifier, b.Identifier = "", ""
	return New(b).Identity(ctx).Compare(New(a).Identity(ctx)) != state.Same
}

type warningsKey struct{}

// WithWarnings sends to relay the server's warnings about requests made with the returned context.
func WithWarnings(ctx context.Context, relay func(string)) context.Context {
	return context.WithValue(ctx, warningsKey{}, relay)
}

type warningRelay struct{}

func (warningRelay) HandleWarningHeaderWithContext(ctx context.Context, _ int, _, text string) {
	if relay, ok := ctx.Value(warningsKey{}).(func(string)); ok {
		relay(text)
	}
}
