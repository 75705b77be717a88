package drift

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/plumbline-dev/plumbline/internal/provider"
	"github.com/plumbline-dev/plumbline/internal/release"
	"github.com/plumbline-dev/plumbline/internal/report"
	"github.com/plumbline-dev/plumbline/internal/resource"
)

// Result is a stack's drift. Its JSON is a public format, to which fields may be added.
type Result struct {
	Version int     `json:"version"`
	Summary Summary `json:"summary"`
	// Objects are those of which there is something to say, in the state's order.
	Objects []Object `json:"objects"`
}

// Summary counts objects. One that has drifted counts as that, even if a part of it is unchecked.
type Summary struct {
	Objects   int `json:"objects"`
	Clean     int `json:"clean"`
	Drifted   int `json:"drifted"`
	Unchecked int `json:"unchecked"`
}

// Object is one object, or a Helm release as a whole.
type Object struct {
	URN       string          `json:"urn"`
	Kind      string          `json:"kind"`
	Namespace string          `json:"namespace,omitempty"`
	Name      string          `json:"name"`
	Drifted   bool            `json:"drifted"`
	Changes   []report.Change `json:"changes,omitempty"`
	Unchecked []Unchecked     `json:"unchecked,omitempty"`
}

// Unchecked is a field or, without a path, a whole object that could not be compared.
type Unchecked struct {
	Reason  string `json:"reason"`
	Path    string `json:"path,omitempty"`
	Message string `json:"message"`
}

// The reasons.
const (
	encrypted = "encrypted"
	forbidden = "forbidden"
	skipped   = "skipped"
	failed    = "error"
)

func (o Object) String() string {
	return o.Kind + " " + strings.TrimPrefix(o.Namespace+"/"+o.Name, "/")
}

const parallelReads = 16

// Check only reads. It tells progress how many resources are done, from several goroutines.
func Check(ctx context.Context, entries []Entry, given Credentials, progress func(done, all int)) Result {
	providers := connect(ctx, entries, given)
	entries = slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return !e.isManagedObject() })
	found := make([][]resource.Inspection, len(entries))
	var done atomic.Int64
	var group errgroup.Group
	group.SetLimit(parallelReads)
	for i, e := range entries {
		group.Go(func() error {
			err := errors.New("its provider is not in the state")
			if p, known := providers[e.Provider]; known {
				found[i], err = p.Inspect(ctx, e.URN, e.stored(), e.IgnoreChanges)
			}
			if err != nil {
				found[i] = []resource.Inspection{{Kind: e.Type[strings.LastIndex(e.Type, ":")+1:], Name: e.ID, Unread: err}}
			}
			progress(int(done.Add(1)), len(entries))
			return nil
		})
	}
	_ = group.Wait()

	result := Result{Version: 1, Objects: []Object{}}
	for i, inspections := range found {
		for _, inspection := range inspections {
			result.add(entries[i].URN, inspection)
		}
	}
	return result
}

func (r *Result) add(urn string, in resource.Inspection) {
	o := Object{URN: urn, Kind: in.Kind, Namespace: in.Namespace, Name: in.Name, Changes: in.Changes}
	o.Drifted = slices.ContainsFunc(o.Changes, func(c report.Change) bool { return c.Drift })
	for _, path := range in.Encrypted {
		o.Unchecked = append(o.Unchecked, Unchecked{encrypted, path, "its value is encrypted in the state"})
	}
	switch err := in.Unread; {
	case apierrors.IsForbidden(err) && in.Kind == "Release":
		o.Unchecked = append(o.Unchecked, Unchecked{Reason: forbidden, Message: "these credentials may not list Helm's records"})
	case apierrors.IsForbidden(err):
		o.Unchecked = append(o.Unchecked, Unchecked{Reason: forbidden, Message: "these credentials may not read it"})
	case errors.Is(err, provider.ErrRendered), errors.Is(err, release.ErrBusy):
		o.Unchecked = append(o.Unchecked, Unchecked{Reason: skipped, Message: err.Error()})
	case err != nil:
		// Without its own name, one fault reads the same for all the objects that it affects.
		message := strings.Replace(err.Error(), o.String()+" ", "it ", 1)
		o.Unchecked = append(o.Unchecked, Unchecked{Reason: failed, Message: message})
	}

	r.Summary.Objects++
	switch {
	case o.Drifted:
		r.Summary.Drifted++
	case len(o.Unchecked) > 0:
		r.Summary.Unchecked++
	default:
		r.Summary.Clean++
	}
	if len(o.Changes)+len(o.Unchecked) > 0 {
		r.Objects = append(r.Objects, o)
	}
}

// Failure returns an error if something went wrong, or if no object at all could be read.
// With complete set, so is anything unchecked.
func (r Result) Failure(complete bool) error {
	var broken, unread, partial int
	for _, o := range r.Objects {
		for _, u := range o.Unchecked[:min(1, len(o.Unchecked))] {
			if partial++; u.Reason == failed {
				broken++
			} else if u.Reason == forbidden {
				unread++
			}
		}
	}
	switch {
	case broken > 0:
		return fmt.Errorf("%s could not be checked", count(broken, "object"))
	case unread > 0 && unread == r.Summary.Objects:
		return errors.New("these credentials may not read any of the objects")
	case complete && partial > 0:
		return fmt.Errorf("%s could not be checked in full", count(partial, "object"))
	}
	return nil
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
