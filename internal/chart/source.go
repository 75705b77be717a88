// Package chart finds and renders Helm charts. Every entry point renders through it.
package chart

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"helm.sh/helm/v4/pkg/chart/common"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/cli"
	"helm.sh/helm/v4/pkg/downloader"
	"helm.sh/helm/v4/pkg/getter"
	"helm.sh/helm/v4/pkg/registry"
	repo "helm.sh/helm/v4/pkg/repo/v1"
	"k8s.io/client-go/transport"
)

// Paths are Helm's own files. An empty one means Helm's default.
type Paths struct{ Plugins, RegistryConfig, RepositoryConfig, RepositoryCache string }

// Source says where a chart is.
type Source struct {
	// Chart is a folder, an archive, a URL, an OCI reference, <repository>/<name>, or a name in Repo.
	Chart, Version, Repo      string
	Username, Password        string
	CAFile, CertFile, KeyFile string
	Keyring, RegistryConfig   string

	Devel, Verify, PlainHTTP, DependencyUpdate bool
}

// Library fetches each chart once in a run.
type Library struct {
	Paths

	mu      sync.Mutex // also keeps two updates of one folder's dependencies apart
	located map[Source]string
}

// Chart is a chart on disk.
type Chart struct {
	Path     string
	Metadata *helmchart.Metadata
	// Digest changes with anything in the chart or its dependencies.
	Digest string
}

// load returns a copy of its own, since rendering changes a chart.
func (c Chart) load() (*helmchart.Chart, error) { return loader.Load(c.Path) }

func (l *Library) settings() *cli.EnvSettings {
	s := cli.New()
	s.PluginsDirectory, s.RegistryConfig = cmp.Or(l.Plugins, s.PluginsDirectory), cmp.Or(l.RegistryConfig, s.RegistryConfig)
	s.RepositoryConfig, s.RepositoryCache = cmp.Or(l.RepositoryConfig, s.RepositoryConfig), cmp.Or(l.RepositoryCache, s.RepositoryCache)
	return s
}

// Get finds a chart, with its dependencies.
func (l *Library) Get(source Source) (Chart, error) {
	found, err := l.get(source)
	if err != nil {
		return Chart{}, fmt.Errorf("cannot load the chart %s: %w", withoutUser(source.Chart), err)
	}
	return found, nil
}

func withoutUser(location string) string {
	if parsed, err := url.Parse(location); err == nil && parsed.User != nil {
		return parsed.Redacted()
	}
	return location
}

func (l *Library) get(source Source) (found Chart, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if found.Path = l.located[source]; found.Path == "" {
		if found.Path, err = l.locate(source); err != nil {
			return found, err
		}
	}
	loaded, err := found.load()
	if err != nil {
		return found, err
	}
	if missing := missingDependencies(loaded); len(missing) > 0 {
		return found, fmt.Errorf("its charts/ folder lacks %s; run `helm dependency build`, or set dependencyUpdate", strings.Join(missing, ", "))
	}
	if kind := loaded.Metadata.Type; kind != "" && kind != "application" {
		return found, fmt.Errorf("a %s chart cannot be installed", kind)
	}
	if l.located == nil {
		l.located = map[Source]string{}
	}
	l.located[source], found.Metadata, found.Digest = found.Path, loaded.Metadata, digest(loaded)
	return found, nil
}

func (l *Library) locate(source Source) (string, error) {
	settings := l.settings()
	client, err := registryClient(source, cmp.Or(source.RegistryConfig, settings.RegistryConfig))
	if err != nil {
		return "", err
	}
	info, err := os.Stat(source.Chart)
	switch {
	case source.Repo != "" || err != nil && !filepath.IsAbs(source.Chart) && !strings.HasPrefix(source.Chart, ".") && strings.Contains(source.Chart, "/"):
		return download(source, settings, client)
	case err != nil:
		return "", errors.New("there is no such folder or archive; for a chart in a repository, set repositoryOpts.repo")
	case source.Verify:
		_, err = downloader.VerifyChart(source.Chart, source.Chart+".prov", source.Keyring)
	case source.DependencyUpdate && info.IsDir():
		err = updateDependencies(source, settings, client)
	}
	return source.Chart, err
}

func registryClient(source Source, credentials string) (*registry.Client, error) {
	tls, err := transport.TLSConfigFor(&transport.Config{TLS: transport.TLSConfig{CAFile: source.CAFile, CertFile: source.CertFile, KeyFile: source.KeyFile}})
	if err != nil {
		return nil, err
	}
	options := []registry.ClientOption{
		registry.ClientOptCredentialsFile(credentials), registry.ClientOptBasicAuth(source.Username, source.Password),
		registry.ClientOptHTTPClient(&http.Client{Transport: &http.Transport{TLSClientConfig: tls, Proxy: http.ProxyFromEnvironment}}),
	}
	if source.PlainHTTP {
		options = append(options, registry.ClientOptPlainHTTP())
	}
	return registry.NewClient(options...)
}

func download(source Source, settings *cli.EnvSettings, client *registry.Client) (string, error) {
	reference, version := source.Chart, source.Version
	if version == "" && source.Devel {
		version = ">0.0.0-0"
	}
	if registry.IsOCI(source.Repo) {
		reference = strings.TrimSuffix(source.Repo, "/") + "/" + source.Chart
	} else if source.Repo != "" {
		var err error
		reference, err = repo.FindChartInRepoURL(source.Repo, source.Chart, getter.All(settings), repo.WithChartVersion(version),
			repo.WithClientTLS(source.CertFile, source.KeyFile, source.CAFile), repo.WithUsernamePassword(source.Username, source.Password))
		if err != nil {
			return "", err
		}
		if origin(reference) != origin(source.Repo) {
			source.Username, source.Password = "", "" // they are the repository's, not those of a host that its index names
		}
	}
	fetcher := downloader.ChartDownloader{
		Out: io.Discard, Keyring: source.Keyring, Getters: getter.All(settings), RegistryClient: client,
		RepositoryConfig: settings.RepositoryConfig, RepositoryCache: settings.RepositoryCache, ContentCache: settings.ContentCache,
		Options: []getter.Option{
			getter.WithTLSClientConfig(source.CertFile, source.KeyFile, source.CAFile), getter.WithBasicAuth(source.Username, source.Password),
			getter.WithPlainHTTP(source.PlainHTTP), getter.WithRegistryClient(client),
		},
	}
	if source.Verify {
		fetcher.Verify = downloader.VerifyAlways
	}
	path, _, err := fetcher.DownloadToCache(reference, version)
	return path, err
}

func origin(location string) string {
	parsed, err := url.Parse(location)
	if err != nil {
		return location
	}
	return parsed.Scheme + "://" + parsed.Host
}

// updateDependencies keeps to Chart.lock, and leaves a complete charts/ folder alone.
func updateDependencies(source Source, settings *cli.EnvSettings, client *registry.Client) error {
	loaded, err := loader.Load(source.Chart)
	if err != nil || len(missingDependencies(loaded)) == 0 && !hasStaleDependency(loaded) {
		return err
	}
	manager := downloader.Manager{
		Out: io.Discard, ChartPath: source.Chart, Keyring: source.Keyring, Getters: getter.All(settings), RegistryClient: client,
		RepositoryConfig: settings.RepositoryConfig, RepositoryCache: settings.RepositoryCache, ContentCache: settings.ContentCache,
	}
	if loaded.Lock != nil && manager.Build() == nil {
		return nil
	}
	return manager.Update()
}

func missingDependencies(c *helmchart.Chart) []string {
	var missing []string
	for _, wanted := range c.Metadata.Dependencies {
		if !slices.ContainsFunc(c.Dependencies(), func(have *helmchart.Chart) bool { return have.Name() == wanted.Name }) {
			missing = append(missing, wanted.Name)
		}
	}
	return missing
}

func hasStaleDependency(c *helmchart.Chart) bool {
	return slices.ContainsFunc(c.Metadata.Dependencies, func(wanted *helmchart.Dependency) bool {
		return strings.HasPrefix(wanted.Repository, "file://") || !slices.ContainsFunc(c.Dependencies(), func(have *helmchart.Chart) bool {
			return have.Name() == wanted.Name && chartutil.IsCompatibleRange(cmp.Or(wanted.Version, "*"), have.Metadata.Version)
		})
	})
}

// contents leaves out the files' times, which a checkout changes.
func contents(files ...[]*common.File) map[string][]byte {
	byName := map[string][]byte{}
	for _, file := range slices.Concat(files...) {
		byName[file.Name] = file.Data
	}
	return byName
}

func digest(c *helmchart.Chart) string {
	var dependencies []string
	for _, dependency := range c.Dependencies() {
		dependencies = append(dependencies, digest(dependency))
	}
	slices.Sort(dependencies)
	return Fingerprint(c.Metadata, c.Values, c.Schema, contents(c.Templates, c.Files), dependencies)
}

// Fingerprint is a short hash of JSON values.
func Fingerprint(values ...any) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(values) // a hash takes any write
	return hex.EncodeToString(hash.Sum(nil)[:12])
}
