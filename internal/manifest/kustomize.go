package manifest

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"
)

// kustomizing is held for each build, because kustomize keeps a kustomization's schema in globals.
var kustomizing sync.Mutex

// KustomizeOptions are the powers that a kustomization gets beyond kubectl's defaults.
type KustomizeOptions struct {
	// Unrestricted allows plugins, and files outside the folder.
	Unrestricted bool
	// Helm allows helmCharts, for which kustomize runs the helm command.
	Helm bool
}

// Kustomize builds a folder or a git URL, in kubectl's order.
func Kustomize(directory string, allowed KustomizeOptions) (Text, error) {
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified
	if allowed.Unrestricted {
		options.LoadRestrictions, options.PluginConfig = types.LoadRestrictionsNone, types.EnabledPluginConfig(types.BploUseStaticallyLinked)
	}
	options.PluginConfig.HelmConfig = types.HelmConfig{Enabled: allowed.Helm, Command: "helm"}

	kustomizing.Lock()
	defer kustomizing.Unlock()
	openapi.ResetOpenAPI()
	built, err := krusty.MakeKustomizer(options).Run(plainFiles{filesys.MakeFsOnDisk(), map[string]bool{}}, directory)
	var content []byte
	if err == nil {
		content, err = built.AsYaml()
	}
	if err != nil {
		return Text{}, fmt.Errorf("cannot build the kustomization %s: %w", directory, err)
	}
	return Text{Name: "the output of kustomize for " + directory, Content: content, Generated: true}, nil
}

// plainFiles mends the forms of which kustomize would read the first document only.
type plainFiles struct {
	filesys.FileSystem
	// isManifest has the files that the kustomizations so far have named, by real path.
	isManifest map[string]bool
}

func (f plainFiles) ReadFile(path string) ([]byte, error) {
	content, err := f.FileSystem.ReadFile(path)
	isKustomization := slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
	isManifest, isNamed := f.isManifest[realPath("", path)]
	if !isNamed {
		isManifest = isKustomization || slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
	}
	if err != nil || !isManifest {
		return content, err
	}
	if content, err = Plain(content); err != nil {
		return nil, err
	}
	if isKustomization {
		f.noteFiles(filepath.Dir(path), content)
	}
	if values, _, _ := jsonValues(content); len(values) > 1 {
		content = bytes.Join(values, []byte("\n---\n"))
	}
	return content, nil
}

func (f plainFiles) noteFiles(dir string, kustomization []byte) {
	var k types.Kustomization
	_ = k.Unmarshal(kustomization) // kustomize reports it
	var sources []string
	for _, generator := range k.ConfigMapGenerator {
		sources = append(sources, generator.FileSources...)
	}
	for _, generator := range k.SecretGenerator {
		sources = append(sources, generator.FileSources...)
	}
	// A generator's file must keep its bytes, or its content and hash would differ from kubectl's.
	for _, source := range sources {
		f.isManifest[realPath(dir, source[strings.Index(source, "=")+1:])] = false
	}
	for _, resource := range k.Resources {
		f.isManifest[realPath(dir, resource)] = true
	}
}

func realPath(dir, path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}
