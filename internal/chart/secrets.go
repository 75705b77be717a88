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
		tree.Leaves(o.Object, nil, func(path tree.Path, leaf any) {
			text, _ := leaf.(string)
			if !plan.IsIdentity(path) && !o.Secrets.Cover(path) && (!tree.Equal(leaf, path.In(twin)) || redactor.Finds(text)) {
				o.Secrets = append(o.Secrets, path)
			}
		})
	}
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
	return strings.Map(func(r rune) rune {
		switch {
		case r == 'z' || r == 'Z' || r == '9':
			return r - 1
		case unicode.IsLetter(r) || unicode.IsDigit(r):
			return r + 1
		}
		return r
	}, text)
}
