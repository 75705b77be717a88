package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/plumbline-dev/plumbline/internal/build"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// inEmptyHome returns a view of the stack whose Pulumi knows no plugin but those in bin, the YAML host among them.
func (s *stack) inEmptyHome() (view *stack, bin string) {
	bin = s.t.TempDir()
	require.NoError(s.t, os.Symlink(bed.Programs["pulumi-language-yaml"], filepath.Join(bin, "pulumi-language-yaml")))
	s.declare(configMap("settings", "foo: bar"))
	return s.with("PULUMI_HOME="+s.t.TempDir(), "PULUMI_IGNORE_AMBIENT_PLUGINS=", "PATH="+bin, "PULUMI_STACK=dev"), bin
}

func TestThePluginWorksFromPATH(t *testing.T) {
	s, bin := newStack(t).inEmptyHome()
	require.NoError(t, os.Symlink(bed.Plugin(), filepath.Join(bin, filepath.Base(bed.Plugin()))))
	s.up()
	s.has("cm/settings", "data.foo", "bar")
	version, err := s.command(bed.Plugin(), "--version").Output()
	require.NoError(t, err)
	s.says(string(version), build.SDKVersion+"+plumbline.")
}

func TestThePluginWorksFromAProjectsOwnFolder(t *testing.T) {
	s, _ := newStack(t).inEmptyHome()
	s.project = tree.Object{"plugins": tree.Object{"providers": []any{tree.Object{"name": "kubernetes", "path": filepath.Dir(bed.Plugin())}}}}
	s.up()
	s.has("cm/settings", "data.foo", "bar")
}

func TestAnArchiveInstallsIntoAnEmptyHome(t *testing.T) {
	s, _ := newStack(t).inEmptyHome()
	dist := t.TempDir()
	output, err := exec.CommandContext(t.Context(), filepath.Join(toolbox.Root, "tools", "dist.sh"), dist, runtime.GOOS+"/"+runtime.GOARCH).CombinedOutput()
	require.NoError(t, err, "%s", output)
	name := fmt.Sprintf("pulumi-resource-kubernetes-v%s-%s-%s.tar.gz", build.SDKVersion, runtime.GOOS, runtime.GOARCH)
	archive := filepath.Join(dist, name)
	require.Equal(t, fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(s.read(archive))), name), s.read(filepath.Join(dist, "checksums.txt")))

	s.pulumi("plugin install resource kubernetes " + build.SDKVersion + " --file " + archive)
	s.up()
	s.has("cm/settings", "data.foo", "bar")
}
