package resource

import (
	"fmt"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apiresource "k8s.io/apimachinery/pkg/api/resource"

	"github.com/plumbline-dev/plumbline/internal/cluster"
)

// The server gives every refusal the one reason Forbidden, so only its text tells these apart.
// None decides a plan: they choose a message, and whether a doubt stops a replacement.

func deniedByRBAC(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), `" cannot `)
}

func exceedsQuota(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "exceeded quota")
}

var quotaFigures = regexp.MustCompile(`requested: (\S+), used: \S+, limited: (\S+)`)

// exceedsEmptyQuota reports whether an object asks for more than a quota has in all.
func exceedsEmptyQuota(err error) bool {
	figures := quotaFigures.FindStringSubmatch(err.Error())
	if figures == nil {
		return false
	}
	limits := quantities(figures[2])
	for name, requested := range quantities(figures[1]) {
		if limit, limited := limits[name]; limited && requested.Cmp(limit) > 0 {
			return true
		}
	}
	return false
}

// quantities reads a list such as "pods=1,requests.cpu=500m".
func quantities(list string) map[string]apiresource.Quantity {
	byName := map[string]apiresource.Quantity{}
	for entry := range strings.SplitSeq(list, ",") {
		name, text, _ := strings.Cut(entry, "=")
		if quantity, err := apiresource.ParseQuantity(text); err == nil {
			byName[name] = quantity
		}
	}
	return byName
}

// echoedObject is how the server quotes a whole patched object, with values that are not ours to mask.
var echoedObject = regexp.MustCompile(`patch: Invalid value: "(\\.|[^"\\])*": `)

// serverError is an error from the cluster, with the object and the remedy.
type serverError struct {
	text  string
	cause error
}

func (e *serverError) Error() string { return e.text }
func (e *serverError) Unwrap() error { return e.cause }

func refused(a address, verb string, err error) error {
	remedy := ""
	switch {
	case cluster.IsUnreachable(err):
	case deniedByRBAC(err):
		remedy = "; grant that permission or use other credentials"
	case apierrors.IsAlreadyExists(err):
		remedy = "; it is not this resource's, so import it, set upsertExistingObjects, or give this one another name. " +
			"To replace an object under the same name, set deleteBeforeReplace"
	}
	cause := echoedObject.ReplaceAllString(err.Error(), "")
	if _, detail, found := strings.Cut(cause, " is invalid: "); found && apierrors.IsInvalid(err) {
		cause = detail // what precedes it repeats the kind and the name
	}
	return &serverError{fmt.Sprintf("cannot %s %s: %s%s", verb, a, cause, remedy), err}
}
