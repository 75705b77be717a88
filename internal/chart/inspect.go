package chart

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/lint"
	"helm.sh/helm/v4/pkg/chart/v2/lint/support"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/helmpath"
	repo "helm.sh/helm/v4/pkg/repo/v1"

	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Resembles compares the chart with the copy that a release stores, which lacks the dependencies
// and may have their values added.
func (c Chart) Resembles(stored *helmchart.Chart) bool {
	loaded, err := c.load()
	if err != nil || stored == nil || stored.Metadata == nil {
		return false
	}
	same := Fingerprint(loaded.Name(), loaded.Metadata.Version, contents(loaded.Templates, loaded.Files)) ==
		Fingerprint(stored.Name(), stored.Metadata.Version, contents(stored.Templates, stored.Files))
	for _, had := range stored.Metadata.Dependencies { // those that were enabled, under their aliases
		same = same && slices.ContainsFunc(loaded.Metadata.Dependencies, func(has *helmchart.Dependency) bool {
			return (has.Name == had.Name || has.Alias == had.Name) && has.Version == had.Version
		})
	}
	same = same && (loaded.Lock == nil || stored.Lock == nil || loaded.Lock.Digest == stored.Lock.Digest)
	return same && Holds(stored.Values, loaded.Values)
}

// Holds reports whether all has every value of some. An unknown may be anything.
func Holds(all, some any) bool {
	if tree.IsUnknown(all) || tree.IsUnknown(some) {
		return true
	}
	switch some := some.(type) {
	case tree.Object:
		for key, value := range some {
			if !Holds(tree.Get(all, key), value) {
				return false
			}
		}
		return true
	case []any:
		return slices.EqualFunc(tree.List(all), some, Holds)
	}
	return tree.Equal(all, some)
}

// Lint returns the errors of `helm lint`.
func (c Chart) Lint(values tree.Object, namespace string) error {
	dir := c.Path
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		scratch, err := os.MkdirTemp("", "plumbline-lint-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(scratch)
		if err := chartutil.ExpandFile(scratch, c.Path); err != nil {
			return err
		}
		dir = filepath.Join(scratch, c.Metadata.Name)
	}
	var problems []error
	for _, message := range lint.RunAll(dir, asHelmReads(values), namespace).Messages {
		if message.Severity >= support.ErrorSev {
			problems = append(problems, fmt.Errorf("lint: %w", message))
		}
	}
	return errors.Join(problems...)
}

// Seek says where an installed chart may have come from: a folder or archive here, or a repository
// whose index Helm has cached. Failing that it returns the bare name.
func (l *Library) Seek(name, version string) Source {
	for _, path := range []string{name, name + "-" + version + ".tgz", filepath.Join("charts", name)} {
		if loaded, err := (Chart{Path: path}).load(); err == nil && loaded.Name() == name {
			return Source{Chart: path}
		}
	}
	settings := l.settings()
	if known, err := repo.LoadFile(settings.RepositoryConfig); err == nil {
		for _, entry := range known.Repositories {
			index, err := repo.LoadIndexFile(filepath.Join(settings.RepositoryCache, helmpath.CacheIndexFile(entry.Name)))
			if err == nil && index.Has(name, version) {
				return Source{Chart: name, Repo: entry.URL}
			}
		}
	}
	return Source{Chart: name}
}

// Identify is a hash of as much of a chart as a release stores.
func Identify(stored *helmchart.Chart) string {
	return Fingerprint(stored.Name(), stored.Metadata.Version, stored.Metadata.Dependencies, asHelmReads(stored.Values), contents(stored.Templates, stored.Files))
}
