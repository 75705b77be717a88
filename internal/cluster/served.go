package cluster

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
)

// RESTConfig is for libraries that make their own requests. They take no context, so it has a timeout.
func (c *Cluster) RESTConfig(ctx context.Context) (*rest.Config, error) {
	if _, err := c.client(ctx); err != nil {
		return nil, err
	}
	conn, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	config := rest.CopyConfig(conn.rest)
	config.Timeout, config.WarningHandler = cmp.Or(config.Timeout, time.Minute), rest.NoWarnings{}
	return config, nil
}

// Served is what a chart may ask about a cluster.
type Served struct {
	Version string
	APIs    []string // as apps/v1 and apps/v1/Deployment
	Config  *rest.Config
}

// Served asks afresh, since the run may have added CRDs.
func (c *Cluster) Served(ctx context.Context) (served Served, err error) {
	if served.Config, err = c.RESTConfig(ctx); err != nil {
		return served, err
	}
	client, err := discovery.NewDiscoveryClientForConfig(served.Config)
	if err != nil {
		return served, err
	}
	err = c.Retry(ctx, func(context.Context) error {
		info, err := client.ServerVersion()
		if err != nil {
			return err
		}
		groups, lists, err := client.ServerGroupsAndResources()
		if err != nil && !discovery.IsGroupDiscoveryFailedError(err) { // an aggregated API may be down for good
			return err
		}
		served.Version, served.APIs = info.GitVersion, nil
		for _, group := range groups {
			for _, version := range group.Versions {
				served.APIs = append(served.APIs, version.GroupVersion)
			}
		}
		for _, list := range lists {
			for _, resource := range list.APIResources {
				served.APIs = append(served.APIs, list.GroupVersion+"/"+resource.Kind)
			}
		}
		return nil
	})
	slices.Sort(served.APIs)
	served.APIs = slices.Compact(served.APIs)
	return served, err
}
