package testbed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/plumbline-dev/plumbline/internal/build"
)

// Bed is a control plane, the Pulumi CLI and the checkout's plugin, in a temporary folder.
type Bed struct {
	*ControlPlane
	Programs Programs
	Dir      string
}

// Start gets what it needs and starts the control plane.
func Start(ctx context.Context, box *Toolbox) (*Bed, error) {
	programs, err := box.Get(ctx, Basics...)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "plumbline-")
	if err != nil {
		return nil, err
	}
	b := &Bed{Programs: programs, Dir: dir}
	err = errors.Join(
		box.BuildPlugin(ctx, filepath.Dir(b.Plugin())),
		link(programs["pulumi-language-yaml"], yamlHostIn(b.home())),
	)
	if err == nil {
		fmt.Fprintln(box.Progress, "starting a control plane on loopback")
		b.ControlPlane, err = StartControlPlane(ctx, programs, filepath.Join(dir, "cluster"))
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	if err := b.StartNodes(ctx); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

func (b *Bed) home() string { return filepath.Join(b.Dir, "pulumi-home") }

// Plugin is the plugin's path, in the private Pulumi's plugin cache. From PATH it would draw a
// warning in every run.
func (b *Bed) Plugin() string { return pluginIn(b.home()) }

// Cache stands for the user's cache folder.
func (b *Bed) Cache() string { return filepath.Join(b.Dir, "cache") }

// Command is the path of the checkout's plumbline.
func (b *Bed) Command() string { return filepath.Join(filepath.Dir(b.Plugin()), "plumbline") }

// HomeWith returns a further Pulumi home, in which plugin is the Kubernetes provider.
func (b *Bed) HomeWith(name, plugin string) (string, error) {
	home := filepath.Join(b.Dir, name+"-home")
	for _, err := range []error{link(b.Programs["pulumi-language-yaml"], yamlHostIn(home)), link(plugin, pluginIn(home))} {
		if err != nil && !errors.Is(err, os.ErrExist) {
			return "", err
		}
	}
	return home, nil
}

func pluginIn(home string) string {
	return filepath.Join(home, "plugins", "resource-kubernetes-v"+build.SDKVersion, "pulumi-resource-kubernetes")
}

func yamlHostIn(home string) string {
	return filepath.Join(home, "plugins", "language-yaml-v1.0.0", "pulumi-language-yaml")
}

func link(target, path string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.Symlink(target, path))
}

// Env is the environment for a Pulumi whose state is in the folder backend. It has nothing of the
// user's own Pulumi, Kubernetes or Helm settings.
func (b *Bed) Env(backend string, user User) []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "PULUMI_") || strings.HasPrefix(entry, "KUBE") || strings.HasPrefix(entry, "HELM_")
	})
	return append(env,
		"PATH="+strings.Join([]string{filepath.Dir(b.Programs["pulumi"]), filepath.Dir(b.Programs["helm"]), os.Getenv("PATH")}, string(filepath.ListSeparator)),
		"PULUMI_IGNORE_AMBIENT_PLUGINS=true",
		"KUBECONFIG="+b.Kubeconfig(user),
		"XDG_CACHE_HOME="+b.Cache(),
		"HELM_CONFIG_HOME="+filepath.Join(backend, "helm"),
		"HELM_DATA_HOME="+filepath.Join(backend, "helm"),
		"HELM_CACHE_HOME="+filepath.Join(backend, "helm"),
		"DOCKER_CONFIG="+filepath.Join(backend, "helm"),
		"PULUMI_HOME="+b.home(),
		"PULUMI_BACKEND_URL=file://"+filepath.ToSlash(backend),
		"PULUMI_CONFIG_PASSPHRASE=testbed",
		"PULUMI_SKIP_UPDATE_CHECK=true",
		"PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION=true",
		"PULUMI_DISABLE_REGISTRY_RESOLVE=true",
	)
}

// Close stops the control plane and removes every file.
func (b *Bed) Close() error {
	b.Stop()
	return os.RemoveAll(b.Dir)
}
