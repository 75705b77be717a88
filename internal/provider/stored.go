package provider

import (
	"context"
	"errors"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/urn"

	"github.com/plumbline-dev/plumbline/internal/cluster"
	"github.com/plumbline-dev/plumbline/internal/component"
	"github.com/plumbline-dev/plumbline/internal/resource"
	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Recorded is a provider as a stack's state has it. It lets a command read config and resources just as the plugin does.
type Recorded struct {
	ID     string
	Inputs tree.Object
}

// Connection is where the provider's own config leads. It is not usable if a part of it is encrypted.
func (r Recorded) Connection(version string) (connection cluster.Config, usable bool) {
	c := config(r.Inputs)
	return c.cluster(version), !tree.HasUnknown([]any{c["kubeconfig"], c["context"], c["cluster"]})
}

// Through returns the provider with a connection of the caller's choice.
func (r Recorded) Through(connection cluster.Config) Connected {
	c := config(r.Inputs)
	return Connected{c.provider(connection, "", r.ID), c.validate()}
}

// Connected is a Recorded with a cluster.
type Connected struct {
	p         *provider
	badConfig error
}

// Inspect returns a resource's drift, or nothing for one that has no object of its own.
func (c Connected) Inspect(ctx context.Context, rawURN string, stored resource.Stored, ignoreChanges []string) ([]resource.Inspection, error) {
	id, err := urn.Parse(rawURN)
	if err != nil || id.Type() == component.HooksType {
		return nil, err
	}
	if c.badConfig != nil {
		return nil, c.badConfig
	}
	kind, patch, err := parseToken(string(id.Type()), stored.Inputs.Object)
	if err != nil {
		return nil, err
	}
	ignore, err := parseIgnoreChanges(ignoreChanges)
	if err != nil {
		return nil, err
	}
	redactor := state.NewRedactor(stored.Inputs, state.Document{Object: stored.Outputs.Object}.WithSecretData())
	subject := resource.Subject{URN: rawURN, Name: id.Name(), Kind: kind, Patch: patch, Log: resourceLog{&engineLog{}, rawURN, redactor}, Redactor: redactor}
	inspector := resource.Inspector(c.p.manager)
	if id.Type() == releaseType {
		inspector = c.p.releases
	} else if c.p.manager.Cluster().Offline() {
		return []resource.Inspection{{Kind: kind.Kind, Name: stored.ID, Unread: ErrRendered}}, nil
	}
	return inspector.Inspect(ctx, subject, stored, ignore), nil
}

// ErrRendered is why an object of a provider with renderYamlToDirectory is not checked.
var ErrRendered = errors.New("it is rendered to a file, and has no cluster")
