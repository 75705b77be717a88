package chart

import (
	"context"
	"strings"
	"unicode"

	"github.com/plumbline-dev/plumbline/internal/manifest"
	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// markSecrets renders again with other secrets, and marks whatever comes out differently. That finds
// a secret which a template has encoded, cut up or hashed.
func (r renderer) markSecrets(ctx context.Context, rendered Rendered) {
	if len(r.Values.Secrets) == 0 {
		return
	}
	redactor, original := state.NewRedactor(r.Values), r.Values
	r.Values.Object, r.Warn = tree.CloneObject(original.Object), func(string) {}
	tree.Leaves(original.Object, nil, func(path tree.Path, leaf any) {
		if original.Secrets.Cover(path) {
			path.Set(r.Values.Object, altered(leaf))
		}
	})
	other, _ := r.render(ctx) // if the chart refuses the other values, nothing has a twin and all is concealed
	twins := map[manifest.Key]tree.Object{}
	for _, o := range other.all() {
		twins[o.Key()] = o.Object
	}
	for _, o := range rendered.all() {
		twin := twins[o.Key()]
		if twin == nil {
			o.Conceal()
			continue
		}
		for _, path := range differing(o.Object, twin, nil, redactor) {
			if len(path) < 2 && (len(path) == 0 || path[0].Name == "metadata") {
				o.Conceal()
			} else if !plan.IsIdentity(path) && !o.Secrets.Cover(path) {
				o.Secrets = append(o.Secrets, path)
			}
		}
	}
}

// differing returns the places at which value is not as its twin, or holds a secret. Where the keys differ, that is the whole mapping.
func differing(value, twin any, at tree.Path, redactor *state.Redactor) (paths []tree.Path) {
	switch value := value.(type) {
	case tree.Object:
		if len(tree.Keys(value, tree.Map(twin))) > len(tree.Map(twin)) {
			return []tree.Path{at}
		}
		for key, child := range value {
			paths = append(paths, differing(child, tree.Get(twin, key), at.Field(key), redactor)...)
		}
	case []any:
		for i, item := range value {
			paths = append(paths, differing(item, tree.Path{}.Index(i).In(twin), at.Index(i), redactor)...)
		}
	default:
		if text, _ := value.(string); !tree.Equal(value, twin) || redactor.Finds(text) {
			return []tree.Path{at}
		}
	}
	return paths
}

func (r Rendered) all() []*manifest.Object {
	var all []*manifest.Object
	for i := range r.Objects {
		all = append(all, &r.Objects[i])
	}
	for i := range r.Hooks {
		all = append(all, &r.Hooks[i].Object)
	}
	return all
}

// altered keeps a value's length and classes of character, so that the chart is likely to accept it.
// A boolean stays: it holds no secret, and decides which objects there are.
func altered(leaf any) any {
	if number, isNumber := tree.Number(leaf); isNumber {
		return number + 1
	}
	text, isText := leaf.(string)
	if !isText {
		return leaf
	}
	other := strings.Map(func(r rune) rune {
		switch {
		case r == 'z' || r == 'Z' || r == '9':
			return r - 1
		case unicode.IsLetter(r) || unicode.IsDigit(r):
			return r + 1
		}
		return r
	}, text)
	if other == text && text != "" {
		return text + "x"
	}
	return other
}
