package manifest

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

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
	built, err := krusty.MakeKustomizer(options).Run(plainFiles{filesys.MakeFsOnDisk()}, directory)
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
type plainFiles struct{ filesys.FileSystem }

func (f plainFiles) ReadFile(path string) ([]byte, error) {
	content, err := f.FileSystem.ReadFile(path)
	isUTF16 := bytes.HasPrefix(content, []byte{0xff, 0xfe}) || bytes.HasPrefix(content, []byte{0xfe, 0xff})
	if err != nil || !slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(path)) || !isUTF16 && !documentEnd.Match(content) {
		return content, err // a generator's file must keep its bytes, or its hash would differ from kubectl's
	}
	return Plain(content)
}
