package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
)

// Patience says how long requests are repeated after a fault that may pass.
type Patience struct {
	// Limit is zero for as long as the context lasts.
	Limit time.Duration
	// Stop ends the repetition, but lets a request in flight finish. It may be nil.
	Stop context.Context
	// Tell hears of a fault that persists, and "" once it is over. It may be nil.
	Tell func(string)
}

// The limits for calls that a person is waiting on and that can do without an answer.
const (
	PlanningPatience = 30 * time.Second
	probePatience    = 10 * time.Second
	dryRunPatience   = 3 * time.Second
)

type patienceKey struct{}

// WithPatience applies to the requests made with the returned context.
func WithPatience(ctx context.Context, p Patience) context.Context {
	return context.WithValue(ctx, patienceKey{}, p)
}

func patienceOf(ctx context.Context) Patience {
	if p, given := ctx.Value(patienceKey{}).(Patience); given {
		return p
	}
	return Patience{Limit: PlanningPatience}
}

func withLimit(ctx context.Context, limit time.Duration) context.Context {
	p := patienceOf(ctx)
	p.Limit = limit
	return WithPatience(ctx, p)
}

// Backoff returns growing delays, from first up to about most.
func Backoff(first, most time.Duration) func() time.Duration {
	return wait.Backoff{Duration: first, Factor: 1.6, Jitter: 0.3, Steps: math.MaxInt, Cap: most}.DelayFunc()
}

// fewestAttempts are made even in an outage that has outlasted the patience.
const fewestAttempts = 3

// answer sends a request until it is answered. Every write is safe to repeat: a create then finds
// its own object, and the others carry a resourceVersion or a UID.
func (c *Cluster) answer(ctx context.Context, request *rest.Request) (body []byte, err error) {
	err = c.Retry(ctx, func(ctx context.Context) error {
		result := request.MaxRetries(0).Do(ctx)
		body, _ = result.Raw()
		return result.Error() // unlike Raw, it decodes the server's Status
	})
	return body, err
}

// Retry repeats try, with the context's Patience, while it fails for a reason that may pass.
func (c *Cluster) Retry(ctx context.Context, try func(context.Context) error) error {
	p, start, delay := patienceOf(ctx), time.Now(), Backoff(50*time.Millisecond, 2*time.Second)
	if p.Stop == nil {
		p.Stop = ctx
	}
	var fault error
	for attempt := 1; ; attempt++ {
		var asked time.Duration
		err := try(context.WithValue(ctx, retryAfterKey{}, &asked))
		switch {
		case err == nil:
			c.outage.Store(nil)
			return nil
		case ctx.Err() != nil && fault != nil:
			return fmt.Errorf("%w (%w)", fault, context.Cause(ctx))
		case ctx.Err() != nil:
			return context.Cause(ctx)
		}
		worth := mayPassWithin(err)
		if worth == 0 {
			c.outage.Store(nil)
			return err
		}
		// In one long outage, the hundredth resource should not wait as long as the first.
		c.outage.CompareAndSwap(nil, &start)
		if since := c.outage.Load(); p.Limit > 0 && since != nil && time.Since(*since) > PlanningPatience {
			worth = 0
		}
		if attempt >= fewestAttempts && time.Since(start) > min(worth, cmp.Or(p.Limit, indefinitely)) {
			return err
		}
		if fault = err; attempt == 2*fewestAttempts && p.Tell != nil {
			p.Tell(fmt.Sprintf("retrying: %v", err))
			defer p.Tell("")
		}
		select {
		case <-time.After(max(delay(), asked)):
		case <-ctx.Done():
			return fmt.Errorf("%w (%w)", fault, context.Cause(ctx))
		case <-p.Stop.Done():
			return fmt.Errorf("%w (%w)", fault, context.Cause(p.Stop))
		}
	}
}

const indefinitely = time.Duration(math.MaxInt64)

// mayPassWithin returns how long a fault is worth waiting out, which is zero if it is final.
func mayPassWithin(err error) time.Duration {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	if !answered {
		if isNetworkFault(err) {
			return indefinitely
		}
		return 0
	}
	switch s := status.ErrStatus; {
	case s.Code == http.StatusTooManyRequests, s.Code == http.StatusRequestTimeout, s.Code > http.StatusNotImplemented:
		return indefinitely
	case s.Code != http.StatusInternalServerError:
		return 0
	case strings.Contains(s.Message, "failed calling webhook"): // it has no reason of its own
		return indefinitely
	case s.Reason == "": // also the answer to an apply that does not fit the schema
		return 10 * time.Second
	}
	return time.Minute
}

// isNetworkFault leaves out what a kubeconfig causes: an unknown host, a certificate, a credential plugin.
func isNetworkFault(err error) bool {
	if lookup, is := errors.AsType[*net.DNSError](err); is {
		return !lookup.IsNotFound
	}
	if op, is := errors.AsType[*net.OpError](err); is {
		return op.Op != "remote error"
	}
	_, streamReset := errors.AsType[http2.StreamError](err)
	return streamReset || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		utilnet.IsProbableEOF(err) || utilnet.IsHTTP2ConnectionLost(err) || utilnet.IsTimeout(err)
}

type retryAfterKey struct{}

// retryAfterReader hands the Retry-After header to answer, since client-go's result drops it.
type retryAfterReader struct{ http.RoundTripper }

func (r retryAfterReader) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := r.RoundTripper.RoundTrip(request)
	if asked, wanted := request.Context().Value(retryAfterKey{}).(*time.Duration); wanted && err == nil {
		header := response.Header.Get("Retry-After")
		if seconds, err := strconv.Atoi(header); err == nil {
			*asked = time.Duration(seconds) * time.Second
		} else if at, err := http.ParseTime(header); err == nil {
			*asked = time.Until(at)
		}
	}
	return response, err
}
