// Package release is the life of one Helm release. Helm renders and stores it; its objects go through
// the same plan, writes and waits as any other.
package release

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"time"

	"github.com/plumbline-dev/plumbline/internal/chart"
	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// scalars are the inputs that checked inputs always have.
type scalars struct {
	AllowNullValues          bool `json:"allowNullValues"` // nulls are always kept
	Atomic                   bool `json:"atomic"`
	CleanupOnFail            bool `json:"cleanupOnFail"`
	CreateNamespace          bool `json:"createNamespace"`
	DependencyUpdate         bool `json:"dependencyUpdate"`
	Devel                    bool `json:"devel"`
	NoUpgradeHooks           bool `json:"disableCRDHooks"`
	DisableOpenapiValidation bool `json:"disableOpenapiValidation"`
	NoInstallHooks           bool `json:"disableWebhooks"`
	ForceUpdate              bool `json:"forceUpdate"`
	Lint                     bool `json:"lint"`
	RecreatePods             bool `json:"recreatePods"`
	RenderSubchartNotes      bool `json:"renderSubchartNotes"`
	Replace                  bool `json:"replace"`
	ResetValues              bool `json:"resetValues"`
	ReuseValues              bool `json:"reuseValues"`
	SkipAwait                bool `json:"skipAwait"`
	SkipCrds                 bool `json:"skipCrds"`
	Verify                   bool `json:"verify"`
	WaitForJobs              bool `json:"waitForJobs"`

	Chart       string `json:"chart"`
	Description string `json:"description"`
	Keyring     string `json:"keyring"`
	Name        string `json:"name"`
	Namespace   string `json:"namespace"`
	Postrender  string `json:"postrender"`
	Version     string `json:"version"`
	Timeout     int    `json:"timeout"`
}

// spec is a Release's inputs. An unknown one is zero.
type spec struct {
	scalars
	TakeOwnership bool `json:"takeOwnership"`
	MaxHistory    int  `json:"maxHistory"`
	Repository    struct {
		Repo, Username, Password  string
		CAFile, CertFile, KeyFile string
	} `json:"repositoryOpts"`

	inputs state.Document
}

// notInputs are dropped from what is stored. The SDKs send some, and old state has the others.
var notInputs = []string{"compat", "manifest", "resourceNames", "checksum", "valueYamlFiles", "status"}

// parse also brings the inputs into their stored form.
func parse(inputs state.Document) (spec, error) {
	s := spec{inputs: state.Document{Object: tree.CloneObject(inputs.Object), Secrets: inputs.Secrets}}
	for _, key := range notInputs {
		delete(s.inputs.Object, key)
	}
	maps.DeleteFunc(s.inputs.Object, func(key string, value any) bool { return value == nil || key == "takeOwnership" && value == false })
	if err := tree.Decode(s.inputs.Object, &s); err != nil {
		return s, fmt.Errorf("the Release's input %w", err)
	}
	defaults := tree.Object{"values": tree.Object{}}
	text, _ := json.Marshal(scalars{})
	_ = json.Unmarshal(text, &defaults)
	maps.Copy(defaults, s.inputs.Object)
	s.inputs.Object = defaults
	return s, nil
}

func (s spec) String() string { return "Release " + s.id() }

func (s spec) id() string { return s.Namespace + "/" + s.Name }

func (s spec) values() state.Document { return s.inputs.Field("values") }

func (s spec) isUnknown(keys ...string) bool {
	for _, key := range keys {
		if tree.HasUnknown(s.inputs.Object[key]) {
			return true
		}
	}
	return false
}

// sourceKeys decide which chart it is.
var sourceKeys = []string{"chart", "version", "repositoryOpts", "devel", "verify", "keyring", "dependencyUpdate"}

func (s spec) source() chart.Source {
	r := s.Repository
	return chart.Source{
		Chart: s.Chart, Version: s.Version, Repo: r.Repo, Username: r.Username, Password: r.Password,
		CAFile: r.CAFile, CertFile: r.CertFile, KeyFile: r.KeyFile,
		Devel: s.Devel, Verify: s.Verify, Keyring: s.Keyring, DependencyUpdate: s.DependencyUpdate,
	}
}

const defaultTimeout = 300

// timeout is at least the default without waits, since hooks are waited for all the same.
func (s spec) timeout() time.Duration {
	return time.Duration(cmp.Or(s.Timeout, defaultTimeout)) * time.Second
}

func (s spec) reusesValues() bool { return s.ReuseValues && !s.ResetValues }
