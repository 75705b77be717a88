// Package testbed provides a throwaway Kubernetes control plane and a private Pulumi, on loopback.
package testbed

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/version"
)

// Toolbox finds programs: installed ones, else cached ones, else from conda-forge, else built from
// the modules under tools/. With PLUMBLINE_TOOLS=source it takes only what it has built.
type Toolbox struct {
	Root     string // of the repository
	Progress io.Writer
	cache    string
}

// tool is a set of programs that come together.
type tool struct {
	name, version string
	programs      []string
	// An installed tool will do if the output of its first program, given versionFlag, has this version or a later one.
	minimum, versionFlag string

	conda        []string
	condaVersion string

	module, packagePrefix string
	versionVariables      []string
	coldBuild             string
}

var tools = []tool{
	{
		name: "pulumi", version: "v3.277.0", programs: []string{"pulumi"}, minimum: "3.206.0", versionFlag: "version",
		module: "pulumi", packagePrefix: "github.com/pulumi/pulumi/pkg/v3/cmd/", coldBuild: "6 minutes",
		versionVariables: []string{"github.com/pulumi/pulumi/sdk/v3/go/common/version.Version"},
	},
	{
		name: "pulumi-yaml", version: "v1.25.0", programs: []string{"pulumi-language-yaml"},
		module: "pulumi-yaml", packagePrefix: "github.com/pulumi/pulumi-yaml/cmd/", coldBuild: "a minute",
	},
	{
		// Packaged builds of 3.4 break watch-list.
		name: "etcd", version: "v3.7.4", programs: []string{"etcd"}, minimum: "3.5.13", versionFlag: "--version",
		module: "etcd", coldBuild: "a minute",
	},
	{
		name: "kubernetes", version: "v1.37.2", programs: []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"},
		minimum: "1.34.0", versionFlag: "--version",
		conda: []string{"kubernetes-server", "kubernetes-client"}, condaVersion: "1.34.3",
		module: "kubernetes", packagePrefix: "k8s.io/kubernetes/cmd/", coldBuild: "9 minutes",
		versionVariables: []string{"k8s.io/component-base/version.gitVersion", "k8s.io/client-go/pkg/version.gitVersion"},
	},
	{
		name: "kwok", version: "v0.8.0", programs: []string{"kwok"}, minimum: "0.8.0", versionFlag: "--version",
		module: "kwok", packagePrefix: "sigs.k8s.io/kwok/cmd/", coldBuild: "2 minutes",
	},
	{
		name: "helm", version: "v4.3.2", programs: []string{"helm"}, minimum: "4.0.0", versionFlag: "version",
		conda: []string{"kubernetes-helm"}, condaVersion: "4.2.0", packagePrefix: "helm.sh/helm/v4/cmd/", coldBuild: "3 minutes",
	},
	{
		name: "peer", version: "v4.25.0", programs: []string{"peer"}, module: "peer", packagePrefix: "tools/", coldBuild: "14 minutes",
	},
	{
		name: "golangci-lint", version: "v2.12.2", programs: []string{"golangci-lint"}, minimum: "2.12.0", versionFlag: "version",
		conda: []string{"golangci-lint"}, condaVersion: "2.12.2",
		packagePrefix: "github.com/golangci/golangci-lint/v2/cmd/", coldBuild: "3 minutes",
	},
}

// NewToolbox must be called from inside the repository.
func NewToolbox(progress io.Writer) (*Toolbox, error) {
	gomod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return nil, fmt.Errorf("finding the repository with `go env GOMOD`: %w", err)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	cache = filepath.Join(cache, "plumbline", "tools")
	return &Toolbox{filepath.Dir(strings.TrimSpace(string(gomod))), progress, cache}, os.MkdirAll(cache, 0o755)
}

// Programs maps the names of programs to their paths.
type Programs map[string]string

// Basics are the tools that it takes to run Pulumi against a control plane.
var Basics = []string{"etcd", "helm", "kubernetes", "kwok", "pulumi", "pulumi-yaml"}

// Get returns the programs of the named tools.
func (b *Toolbox) Get(ctx context.Context, names ...string) (Programs, error) {
	found := Programs{}
	for _, t := range tools {
		if !slices.Contains(names, t.name) {
			continue
		}
		if t.installed(ctx, found) {
			continue
		}
		dir, err := b.obtain(ctx, t)
		if err != nil {
			return nil, fmt.Errorf("getting %s: %w", t.name, err)
		}
		for _, program := range t.programs {
			found[program] = filepath.Join(dir, "bin", program)
		}
	}
	return found, nil
}

func fromSourceOnly() bool { return os.Getenv("PLUMBLINE_TOOLS") == "source" }

var versionNumber = regexp.MustCompile(`\d+\.\d+\.\d+`)

// installed adds the tool's programs to found, if PATH has them all in a version that will do.
func (t tool) installed(ctx context.Context, found Programs) bool {
	for _, program := range t.programs {
		path, err := exec.LookPath(program)
		if err != nil || fromSourceOnly() || t.name == "peer" {
			return false
		}
		found[program] = path
	}
	if t.versionFlag == "" {
		return true
	}
	command := exec.CommandContext(ctx, found[t.programs[0]], t.versionFlag)
	command.Env = append(os.Environ(), "PULUMI_SKIP_UPDATE_CHECK=true")
	out, _ := command.Output()
	have, err := version.ParseGeneric(versionNumber.FindString(string(out)))
	return err == nil && have.AtLeast(version.MustParseGeneric(t.minimum))
}

func (b *Toolbox) obtain(ctx context.Context, t tool) (string, error) {
	built, fetched := filepath.Join(b.cache, t.name+"-"+t.version), filepath.Join(b.cache, t.name+"-conda-"+t.condaVersion)
	if _, err := exec.LookPath("micromamba"); t.conda != nil && !fromSourceOnly() && (isComplete(fetched) || err == nil && !isComplete(built)) {
		err := b.once(fetched, fmt.Sprintf("installing %s %s from conda-forge", t.name, t.condaVersion), func() error {
			args := []string{"create", "--yes", "--quiet", "--prefix", fetched, "--override-channels", "--channel", "conda-forge"}
			for _, name := range t.conda {
				args = append(args, name+"="+t.condaVersion)
			}
			return run(exec.CommandContext(ctx, "micromamba", args...))
		})
		if err == nil {
			return fetched, nil
		}
		fmt.Fprintln(b.Progress, err)
	}
	what := fmt.Sprintf("building %s %s, once (about %s on two cores)", t.name, t.version, t.coldBuild)
	return built, b.once(built, what, func() error { return b.build(ctx, t, filepath.Join(built, "bin")) })
}

func (b *Toolbox) build(ctx context.Context, t tool, bin string) error {
	flags := "-ldflags=-s -w"
	for _, variable := range t.versionVariables {
		flags += fmt.Sprintf(" -X %s=%s", variable, t.version)
	}
	for _, program := range t.programs {
		source := t.packagePrefix + program
		if t.name == "etcd" {
			source = "go.etcd.io/etcd/server/v3"
		}
		command := exec.CommandContext(ctx, "go", "build", flags, "-o", filepath.Join(bin, program), source)
		if t.module == "" {
			command = exec.CommandContext(ctx, "go", "install", flags, source+"@"+t.version)
		}
		command.Dir, command.Env = filepath.Join(b.Root, "tools", t.module), append(os.Environ(), "CGO_ENABLED=0", "GOWORK=off", "GOBIN="+bin)
		if err := run(command); err != nil {
			return err
		}
	}
	return nil
}

// NodeModules returns a folder with the published Node SDKs.
func (b *Toolbox) NodeModules(ctx context.Context) (string, error) {
	source := os.DirFS(filepath.Join(b.Root, "tools", "node"))
	lock, err := fs.ReadFile(source, "package-lock.json")
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(lock)
	dir := filepath.Join(b.cache, "node-"+hex.EncodeToString(sum[:6]))
	return filepath.Join(dir, "node_modules"), b.once(dir, "installing the Node SDKs", func() error {
		if err := os.CopyFS(dir, source); err != nil {
			return err
		}
		// The SDK's install script would download the official plugin.
		command := exec.CommandContext(ctx, "npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund")
		command.Dir = dir
		return run(command)
	})
}

// InlineHost is the script that serves a Node program to the Pulumi CLI.
func (b *Toolbox) InlineHost() string { return filepath.Join(b.Root, "e2e", "testbed", "inline.js") }

// BuildPlugin builds the checkout's plugin and command into dir.
func (b *Toolbox) BuildPlugin(ctx context.Context, dir string) error {
	return b.report("building the plugin", func() error {
		command := exec.CommandContext(ctx, "go", "build", "-o", dir+string(filepath.Separator), "./cmd/...")
		command.Dir = b.Root
		return run(command)
	})
}

const completeMark = ".complete"

func isComplete(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, completeMark))
	return err == nil
}

// once fills dir unless an earlier run has. Another process may be doing the same.
func (b *Toolbox) once(dir, what string, fill func() error) error {
	unlock, err := lockFile(dir + ".lock")
	if err != nil {
		return err
	}
	defer unlock()
	if isComplete(dir) {
		return nil
	}
	if err := errors.Join(os.RemoveAll(dir), b.report(what, fill)); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, completeMark), nil, 0o644)
}

// report shows signs of life while work runs.
func (b *Toolbox) report(what string, work func() error) error {
	fmt.Fprintln(b.Progress, what)
	start, ticker, done := time.Now(), time.NewTicker(20*time.Second), make(chan error)
	defer ticker.Stop()
	go func() { done <- work() }()
	for {
		select {
		case err := <-done:
			return err
		case <-ticker.C:
			fmt.Fprintf(b.Progress, "  still at it, %v\n", time.Since(start).Round(time.Second))
		}
	}
}

func run(command *exec.Cmd) error {
	if out, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", command, err, out)
	}
	return nil
}
