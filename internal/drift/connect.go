package drift

import (
	"context"
	"slices"

	"github.com/plumbline-dev/plumbline/internal/build"
	"github.com/plumbline-dev/plumbline/internal/cluster"
	"github.com/plumbline-dev/plumbline/internal/provider"
	"github.com/plumbline-dev/plumbline/internal/state"
)

// Credentials are the command's own, which it prefers to those in state.
type Credentials struct{ Kubeconfig, Context string }

// target is one of a stack's providers.
type target struct {
	provider.Recorded
	own    cluster.Config
	usable bool
	// at is the cluster that its objects are recorded in, or else the one that its config leads to.
	at state.Cluster
}

// connect returns each provider that has objects, by the reference that they name it with.
func connect(ctx context.Context, entries []Entry, given Credentials) map[string]provider.Connected {
	targets, clusters := map[string]target{}, map[string]bool{}
	for _, e := range entries {
		if e.Type != "pulumi:providers:kubernetes" {
			continue
		}
		t := target{Recorded: provider.Recorded{ID: e.ID, Inputs: unsealed(e.Inputs).Object}}
		t.own, t.usable = t.Connection(build.PluginVersion())
		if t.usable {
			t.at = whereTo(ctx, t.own)
			t.usable = t.at.Server != "" // it may name a file on the machine that deploys
		}
		reference := e.URN + "::" + e.ID
		for _, object := range entries {
			if recorded := state.RecordedCluster(object.Outputs); recorded.Server != "" && object.Provider == reference {
				t.at = recorded
				break
			}
		}
		if slices.ContainsFunc(entries, func(object Entry) bool { return object.Provider == reference }) {
			targets[reference], clusters[t.at.Server] = t, true
		}
	}
	connected := map[string]provider.Connected{}
	for reference, t := range targets {
		connected[reference] = t.Through(t.choose(ctx, given, len(clusters) > 1))
	}
	return connected
}

// whereTo reads a kubeconfig, and makes no request.
func whereTo(ctx context.Context, config cluster.Config) state.Cluster {
	config.Offline = true
	return cluster.New(config).Identity(ctx)
}

// choose never tries a context that does not look like the recorded cluster, unless it is the
// one asked for. The objects' own guard has the last word.
func (t target) choose(ctx context.Context, given Credentials, oneOfSeveral bool) cluster.Config {
	if given == (Credentials{}) && t.usable {
		return t.own
	}
	asked := t.own
	asked.Kubeconfig, asked.Context, asked.Cluster = given.Kubeconfig, given.Context, ""
	contexts := []string{given.Context}
	if given.Context == "" || oneOfSeveral {
		contexts = append(contexts, asked.Contexts()...)
	}
	for _, name := range contexts {
		candidate := asked
		candidate.Context = name
		if at := whereTo(ctx, candidate); at.Server != "" && (at.Server == t.at.Server || at.CA != "" && at.CA == t.at.CA) {
			return candidate
		}
	}
	if oneOfSeveral && t.usable {
		return t.own
	}
	return asked
}
