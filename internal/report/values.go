package report

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

type difference struct {
	path           tree.Path
	live, declared any
}

// differences points at what differs within a value that is owned whole, such as one host in an
// Ingress's rules. Fields that only the live value has may be defaults, so they are named only if
// nothing else differs.
func differences(path tree.Path, live, declared any) []difference {
	for _, withExtras := range []bool{false, true} {
		if found := narrow(difference{path, live, declared}, withExtras); len(found) > 0 {
			return found
		}
	}
	return []difference{{path, live, declared}}
}

func narrow(d difference, withExtras bool) []difference {
	var steps []tree.Step
	liveList, declaredList := tree.List(d.live), tree.List(d.declared)
	switch {
	case tree.Equal(d.live, d.declared):
		return nil
	case tree.Map(d.live) != nil && tree.Map(d.declared) != nil:
		for _, name := range tree.Keys(tree.Map(d.live), tree.Map(d.declared)) {
			if withExtras || tree.Get(d.declared, name) != nil {
				steps = append(steps, tree.Step{Name: name})
			}
		}
	case len(liveList) > 0 && len(liveList) == len(declaredList) && tree.Map(liveList[0]) != nil:
		for i := range liveList {
			steps = append(steps, tree.Step{IsItem: true, Index: i})
		}
	default:
		return []difference{d}
	}
	var found []difference
	for _, step := range steps {
		found = append(found, narrow(difference{d.path.Append(step), step.In(d.live), step.In(d.declared)}, withExtras)...)
	}
	return found
}

// widest is the most characters shown of one value.
const widest = 72

func (r Report) pair(d difference) (live, declared string) { return r.words(d, "removed", "absent") }

// words masks before it shortens, or half a secret would slip past the redactor.
func (r Report) words(d difference, noLive, noDeclared string) (live, declared string) {
	word := func(v any, absent string) []rune {
		switch {
		case v == nil:
			return []rune(absent)
		case r.touchesSecret(d.path):
			return []rune(state.Mask)
		}
		return []rune(r.Redactor.Redact(render(v)))
	}
	a, b := word(d.live, noLive), word(d.declared, noDeclared)
	common := 0
	for common < min(len(a), len(b)) && a[common] == b[common] {
		common++
	}
	from := 0
	if max(len(a), len(b)) > widest && common > widest/2 {
		from = common - widest/4
	}
	return excerpt(a, from), excerpt(b, from)
}

// touchesSecret errs on the safe side in a list without keys, where a hand edit may have moved a secret.
func (r Report) touchesSecret(path tree.Path) bool {
	for i, step := range path {
		if step.IsItem && step.Key == nil {
			return r.Secrets.Touch(path[:i])
		}
	}
	return r.Secrets.Touch(path)
}

func excerpt(text []rune, from int) string {
	if from == 0 && len(text) > widest {
		const tail = widest / 3 // where an image has its tag
		return string(text[:widest-tail]) + "…" + string(text[len(text)-tail:])
	}
	out := string(text[from:min(len(text), from+widest)])
	if from > 0 {
		out = "…" + out
	}
	if from+widest < len(text) {
		out += "…"
	}
	return out
}

func render(v any) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return fmt.Sprint(v)
	}
	return strings.TrimSpace(out.String())
}

// Plain makes text safe for a terminal: it escapes control characters other than line breaks,
// and breaks up the Pulumi CLI's own colour markup.
func Plain(text string) string {
	var out strings.Builder
	for _, r := range strings.ReplaceAll(text, "<{%", "<{ %") {
		if r == '\n' || r == '\t' || unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

// Line is Plain for text that must stay on its line.
func Line(text string) string { return strings.ReplaceAll(Plain(text), "\n", `\n`) }
