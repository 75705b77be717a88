package provider

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"
	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"

	"github.com/plumbline-dev/plumbline/internal/chart"
	"github.com/plumbline-dev/plumbline/internal/cluster"
	"github.com/plumbline-dev/plumbline/internal/component"
	"github.com/plumbline-dev/plumbline/internal/release"
	"github.com/plumbline-dev/plumbline/internal/resource"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// CheckConfig returns the inputs untouched.
func (s *Server) CheckConfig(_ context.Context, req *rpc.CheckRequest) (*rpc.CheckResponse, error) {
	response := &rpc.CheckResponse{Inputs: req.GetNews()}
	c := config(decode(req.GetNews()).Object)
	for _, p := range append(c.problems(), c.contradictions(isDefaultProvider(req.GetUrn()))...) {
		response.Failures = append(response.Failures, &rpc.CheckFailure{Reason: p.Error()})
	}
	return response, nil
}

var defaultProvider = regexp.MustCompile(`::default(_\d.*)?$`)

func isDefaultProvider(urn string) bool { return defaultProvider.MatchString(urn) }

// DiffConfig reports every change, or the engine would configure the provider with the old values.
func (s *Server) DiffConfig(ctx context.Context, req *rpc.DiffRequest) (*rpc.DiffResponse, error) {
	olds, news := config(decode(req.GetOldInputs()).Object), config(decode(req.GetNews()).Object)
	if len(olds) == 0 {
		olds = decode(req.GetOlds()).Object
	}
	response := &rpc.DiffResponse{Changes: rpc.DiffResponse_DIFF_NONE}
	for _, key := range tree.Keys(olds, news) {
		if !strings.HasPrefix(key, "__") && (olds.canonical(key) != news.canonical(key) || tree.HasUnknown(news[key])) {
			response.Changes, response.Diffs = rpc.DiffResponse_DIFF_SOME, append(response.Diffs, key)
		}
	}
	if tree.HasUnknown(tree.Object(news)) {
		s.engine.send(&rpc.LogRequest{Severity: rpc.LogSeverity_WARNING, Urn: req.GetUrn(), Message: "this provider's config is not known yet, " +
			"so nothing is previewed through it. Any objects of its components that are shown as deleted are only unknown"})
	}
	response.Replaces = s.keysThatMove(ctx, olds, news, response.Diffs)
	return response, nil
}

// keysThatMove returns those of the changed keys that take the provider to another cluster,
// which replaces all its resources.
func (s *Server) keysThatMove(ctx context.Context, olds, news config, changed []string) []string {
	if old, now := olds.given("clusterIdentifier"), news.given("clusterIdentifier"); old != "" && old == now {
		return nil
	} else if old != "" && now != "" {
		return []string{"clusterIdentifier"}
	}
	if slices.Contains(changed, "renderYamlToDirectory") {
		return []string{"renderYamlToDirectory"}
	}
	selectors := slices.DeleteFunc(slices.Clone(changed), func(key string) bool {
		return key != "kubeconfig" && key != "context" && key != "cluster"
	})
	switch {
	case slices.ContainsFunc(selectors, func(key string) bool { return tree.HasUnknown(news[key]) }):
		return selectors
	case len(selectors) == 0 || olds.given("kubeconfig") == "" || news.given("kubeconfig") == "":
		return nil // each resource's own guard notices if the ambient cluster is another one
	case cluster.Distinct(ctx, olds.cluster(s.version), news.cluster(s.version)):
		return selectors
	}
	return nil
}

// Configure does no I/O, so that a run pays only for what it uses.
func (s *Server) Configure(_ context.Context, req *rpc.ConfigureRequest) (*rpc.ConfigureResponse, error) {
	c := config(decode(req.GetArgs()).Object)
	for key, value := range req.GetVariables() { //nolint:staticcheck // older engines send nothing else
		if name := key[strings.LastIndex(key, ":")+1:]; c[name] == nil {
			c[name] = value
		}
	}
	if err := c.validate(); err != nil {
		return nil, err
	}
	s.provider.Store(c.provider(c.cluster(s.version), req.GetUrn(), req.GetId()))
	return &rpc.ConfigureResponse{AcceptSecrets: true, SupportsPreview: true, SupportsAutonamingConfiguration: true}, nil
}

func (c config) provider(connection cluster.Config, urn, id string) *provider {
	manager := resource.NewManager(cluster.New(connection), c.settings(id))
	charts := &chart.Library{Paths: chart.Paths{
		Plugins: c.text("helmReleaseSettings.pluginsPath"), RegistryConfig: c.text("helmReleaseSettings.registryConfigPath"),
		RepositoryConfig: c.text("helmReleaseSettings.repositoryConfigPath"), RepositoryCache: c.text("helmReleaseSettings.repositoryCache"),
	}}
	p := &provider{
		manager: manager, objects: manager,
		releases:   &release.Manager{Objects: manager, Charts: charts, Driver: strings.ToLower(c.text("helmReleaseSettings.driver"))},
		components: component.Builder{Objects: manager, Charts: charts, Hooks: c.enabled("enableHelmHooks")},
	}
	if urn != "" {
		p.reference = urn + "::" + cmp.Or(id, sig.UnknownStringValue)
	}
	if c.renders() {
		p.objects = &resource.Renderer{Manager: manager, Dir: c.text("renderYamlToDirectory"), Always: c.enabled("alwaysRender")}
		connection.Offline = false // a Release is installed all the same
		p.releases.Objects = resource.NewManager(cluster.New(connection), c.settings(id))
	}
	return p
}
