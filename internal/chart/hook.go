package chart

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	helmrelease "helm.sh/helm/v4/pkg/release/v1"

	"github.com/plumbline-dev/plumbline/internal/manifest"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Hook is an object that is made at a moment in a release's life. Its annotations say the rest.
type Hook struct{ manifest.Object }

// HooksOf reads a release's hooks.
func HooksOf(stored []*helmrelease.Hook, warn func(string)) ([]Hook, error) {
	var hooks []Hook
	for _, hook := range stored {
		objects, err := manifest.Read(rendered(hook.Path, hook.Manifest), warn)
		if err != nil {
			return nil, err
		}
		for _, object := range objects {
			hooks = append(hooks, Hook{object})
		}
	}
	return hooks, nil
}

func (h Hook) list(annotation string) []string {
	return strings.FieldsFunc(strings.ToLower(h.Annotation(annotation)), func(r rune) bool { return r == ',' || r == ' ' })
}

// Phases are such as pre-install.
func (h Hook) Phases() []string { return h.list(helmrelease.HookAnnotation) }

// IsTest reports whether the hook is for `helm test`.
func (h Hook) IsTest() bool {
	return slices.ContainsFunc(h.Phases(), func(phase string) bool { return strings.HasPrefix(phase, "test") })
}

// DeletedOn reports whether the hook has a delete policy. Without any, it is deleted before it runs again.
func (h Hook) DeletedOn(policy helmrelease.HookDeletePolicy) bool {
	policies := h.list(helmrelease.HookDeleteAnnotation)
	return h.Key().Kind != manifest.CRD && // its objects would go with it
		(slices.Contains(policies, string(policy)) || len(policies) == 0 && policy == helmrelease.HookBeforeHookCreation)
}

// IsHook reports whether a live object was made as a hook.
func IsHook(live tree.Object) bool {
	return tree.String(live, "metadata", "annotations", helmrelease.HookAnnotation) != ""
}

// ObjectsIn returns the hooks' objects, which share their content with them.
func ObjectsIn(hooks []Hook) []manifest.Object {
	objects := make([]manifest.Object, len(hooks))
	for i, hook := range hooks {
		objects[i] = hook.Object
	}
	return objects
}

func (h Hook) weight() int {
	weight, _ := strconv.Atoi(strings.TrimSpace(h.Annotation(helmrelease.HookWeightAnnotation)))
	return weight
}

// InPhase returns a phase's hooks in the order that they run: by weight, then by name.
func InPhase(hooks []Hook, phase string) []Hook {
	hooks = slices.DeleteFunc(slices.Clone(hooks), func(h Hook) bool { return !slices.Contains(h.Phases(), phase) })
	slices.SortStableFunc(hooks, func(a, b Hook) int {
		return cmp.Or(cmp.Compare(a.weight(), b.weight()), strings.Compare(a.Key().Name, b.Key().Name))
	})
	return hooks
}

var knownPhases = regexp.MustCompile(`^((pre|post)-(install|upgrade|rollback|delete)|test|test-success)$`)

// warnOfUnknownHooks names what Helm drops without a word: a hook with a phase that it does not know.
func (r renderer) warnOfUnknownHooks(files map[string]string) {
	for name, content := range files {
		if !strings.Contains(content, helmrelease.HookAnnotation) {
			continue
		}
		objects, _ := manifest.Read(rendered(name, content), func(string) {})
		for _, o := range objects {
			for _, phase := range (Hook{o}).Phases() {
				if !knownPhases.MatchString(phase) {
					r.Warn(fmt.Sprintf("%s: the hook %s is left out, because Helm does not know the phase %s", name, o.Key(), phase))
				}
			}
		}
	}
}
