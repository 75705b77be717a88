package release

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"strings"

	helmstatus "helm.sh/helm/v4/pkg/release/common"
	helmrelease "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage"
	"helm.sh/helm/v4/pkg/storage/driver"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/plumbline-dev/plumbline/internal/cluster"
	"github.com/plumbline-dev/plumbline/internal/ownership"
)

// store is Helm's record of the releases in one namespace, with retries.
type store struct {
	helm    *storage.Storage
	cluster *cluster.Cluster
}

func openStore(ctx context.Context, c *cluster.Cluster, kind, namespace string) (store, error) {
	config, err := c.RESTConfig(ctx)
	if err != nil {
		return store{}, err
	}
	client, err := corev1.NewForConfig(config)
	if err != nil {
		return store{}, err
	}
	var backend driver.Driver
	switch kind {
	case "", "secret", "secrets":
		backend = driver.NewSecrets(client.Secrets(namespace))
	case "configmap", "configmaps":
		backend = driver.NewConfigMaps(client.ConfigMaps(namespace))
	case "sql":
		if backend, err = driver.NewSQL(os.Getenv("HELM_DRIVER_SQL_CONNECTION_STRING"), namespace); err != nil {
			return store{}, fmt.Errorf("opening Helm's SQL storage: %w", err)
		}
	default:
		return store{}, fmt.Errorf("helmReleaseSettings.driver must be secret, configmap or sql, not %q", kind)
	}
	s := store{storage.Init(backend), c}
	s.helm.SetLogger(slog.DiscardHandler)
	return s, nil
}

// history is a release's revisions, oldest first.
type history []*helmrelease.Release

func (s store) query(ctx context.Context, labels map[string]string) (found history, err error) {
	err = s.cluster.Retry(ctx, func(context.Context) error {
		revisions, err := s.helm.Query(labels)
		for _, revision := range revisions {
			if r, known := revision.(*helmrelease.Release); known && r.Info != nil && r.Chart != nil && r.Chart.Metadata != nil {
				found = append(found, r)
			}
		}
		return err
	})
	slices.SortFunc(found, func(a, b *helmrelease.Release) int { return a.Version - b.Version })
	if errors.Is(err, driver.ErrReleaseNotFound) {
		return nil, nil
	}
	return found, err
}

func (s store) history(ctx context.Context, name string) (history, error) {
	return s.query(ctx, map[string]string{"owner": "helm", "name": name})
}

// create is Helm's lock too: only one writer can make a revision's record.
func (s store) create(ctx context.Context, r *helmrelease.Release) error {
	err := s.cluster.Retry(ctx, func(context.Context) error { return s.helm.Create(r) })
	if errors.Is(err, driver.ErrReleaseExists) {
		if now, _ := s.history(ctx, r.Name); now.last() != nil && now.last().Labels[writerLabel] == r.Labels[writerLabel] {
			return nil // the first answer was lost
		}
		return fmt.Errorf("somebody else has just begun revision %d", r.Version)
	}
	return err
}

func (s store) update(ctx context.Context, r *helmrelease.Release) error {
	return s.cluster.Retry(ctx, func(context.Context) error { return s.helm.Update(r) })
}

func (s store) remove(ctx context.Context, revisions history) error {
	for _, r := range revisions {
		err := s.cluster.Retry(ctx, func(context.Context) error {
			_, err := s.helm.Delete(r.Name, r.Version)
			return err
		})
		if err != nil && !errors.Is(err, driver.ErrReleaseNotFound) {
			return err
		}
	}
	return nil
}

func (h history) last() *helmrelease.Release {
	if len(h) == 0 {
		return nil
	}
	return h[len(h)-1]
}

// installed reports whether there is a release, as opposed to nothing or only its history.
func (h history) installed() bool {
	return h.last() != nil && h.last().Info.Status != helmstatus.StatusUninstalled
}

// deployed returns the newest revision that succeeded, or nil.
func (h history) deployed() *helmrelease.Release {
	if since := h.sinceDeployed(); len(since) > 0 && isSuccess(since[0]) {
		return since[0]
	}
	return nil
}

func isSuccess(r *helmrelease.Release) bool {
	return r.Info.Status == helmstatus.StatusDeployed || r.Info.Status == helmstatus.StatusSuperseded
}

// sinceDeployed returns the revisions whose objects may be in the cluster.
func (h history) sinceDeployed() history {
	for i, r := range slices.Backward(h) {
		if r.Info.Status == helmstatus.StatusUninstalled {
			return h[i+1:]
		}
		if isSuccess(r) {
			return h[i:]
		}
	}
	return h
}

// The helm command copies a revision's labels to the next, so those that are about one revision have its number.
const (
	// writerLabel says which resource wrote the revision.
	writerLabel = "plumbline-writer"
	// createdLabel is the revision with which a resource last began to manage the release, and a random part.
	createdLabel = "plumbline-created"
	// secretsLabel says that some of the values were secret.
	secretsLabel = "plumbline-secrets"
)

func writerOf(origin ownership.Origin, revision int) string { return fmt.Sprint(origin, "-", revision) }

func wrote(origin ownership.Origin, r *helmrelease.Release) bool {
	return r.Labels[writerLabel] == writerOf(origin, r.Version)
}

// succeeded reports whether a later Create than the record's has taken the release over.
func (r receipt) succeeded(last *helmrelease.Release) bool {
	lineage := last.Labels[createdLabel]
	if r.Stamp != "" {
		return lineage != "" && lineage != r.Lineage
	}
	// The official provider's state has only the revision's number.
	number, _, _ := strings.Cut(lineage, "-")
	revision, _ := strconv.Atoi(number)
	return revision > r.Revision
}
