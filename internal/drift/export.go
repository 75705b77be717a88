// Package drift checks a whole stack from its state, without its program, and words the result.
package drift

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/plumbline-dev/plumbline/internal/resource"
	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Entry is a resource in a stack's state.
type Entry struct {
	URN           string      `json:"urn"`
	ID            string      `json:"id"`
	Type          string      `json:"type"`
	Provider      string      `json:"provider"`
	Custom        bool        `json:"custom"`
	External      bool        `json:"external"`
	Delete        bool        `json:"delete"`
	Inputs        tree.Object `json:"inputs"`
	Outputs       tree.Object `json:"outputs"`
	IgnoreChanges []string    `json:"ignoreChanges"`
}

// Export runs the Pulumi CLI. If it cannot decrypt the secrets, they stay encrypted and notice says so.
func Export(ctx context.Context, stack string, notice func(string)) ([]byte, error) {
	run := func(more ...string) ([]byte, error) {
		args := append([]string{"stack", "export", "--non-interactive"}, more...)
		if stack != "" {
			args = append(args, "--stack="+stack)
		}
		output, err := exec.CommandContext(ctx, "pulumi", args...).Output()
		if exit, ran := errors.AsType[*exec.ExitError](err); ran {
			return nil, fmt.Errorf("`pulumi stack export` failed: %s", bytes.TrimSpace(exit.Stderr))
		} else if err != nil {
			return nil, fmt.Errorf("%w; install the Pulumi CLI, or give an export with --state", err)
		}
		return output, nil
	}
	if output, err := run("--show-secrets"); err == nil {
		return output, nil
	}
	output, err := run()
	if err == nil {
		notice("the stack's secrets cannot be decrypted here, so their values are not checked")
	}
	return output, err
}

// newestSchema is the last version of Pulumi's state that is known to have this shape.
const newestSchema = 4

// Parse reads an export, or the file backend's own file.
func Parse(text []byte) ([]Entry, error) {
	type deployment struct {
		Resources []Entry `json:"resources"`
	}
	var file struct {
		Version    int         `json:"version"`
		Deployment *deployment `json:"deployment"`
		Checkpoint *struct {
			Latest deployment `json:"latest"`
		} `json:"checkpoint"`
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), text)
	if err = cmp.Or(err, kjson.Unmarshal(text, &file)); err != nil || file.Deployment == nil && file.Checkpoint == nil {
		return nil, errors.Join(errors.New("this is not a stack's state; make one with `pulumi stack export`"), err)
	}
	if file.Version > newestSchema {
		return nil, fmt.Errorf("the state has version %d, and this release reads up to %d; upgrade plumbline", file.Version, newestSchema)
	}
	if file.Deployment == nil {
		file.Deployment = &file.Checkpoint.Latest
	}
	return file.Deployment.Resources, nil
}

func (e Entry) isManagedObject() bool {
	return e.Custom && !e.External && !e.Delete && strings.HasPrefix(e.Type, "kubernetes:")
}

func (e Entry) stored() resource.Stored {
	return resource.Stored{ID: e.ID, Inputs: unsealed(e.Inputs), Outputs: unsealed(e.Outputs)}
}

// unsealed takes the secrets out of their wrappers. One that is encrypted becomes an unknown.
func unsealed(properties tree.Object) state.Document {
	var doc state.Document
	var open func(value any, at tree.Path) any
	open = func(value any, at tree.Path) any {
		switch value := value.(type) {
		case []any:
			items := make([]any, len(value))
			for i, item := range value {
				items[i] = open(item, at.Index(i))
			}
			return items
		case tree.Object:
			if value[sig.Key] == sig.Secret {
				var plain any
				if doc.Secrets = append(doc.Secrets, at); kjson.Unmarshal([]byte(tree.String(value, "plaintext")), &plain) != nil {
					return tree.Unknown{}
				}
				return open(plain, at)
			}
			fields := make(tree.Object, len(value))
			for name, field := range value {
				fields[name] = open(field, at.Field(name))
			}
			return fields
		}
		return value
	}
	doc.Object = tree.Map(open(properties, nil))
	return doc.WithSecretData()
}
