package resource

import (
	"fmt"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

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
