package ready

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/theory/jsonpath"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/plumbline-dev/plumbline/internal/tree"
)

type expression func(tree.Object) Verdict

// WaitFor returns the rule for the annotation of that name: one expression, or a JSON array of them.
func WaitFor(kind schema.GroupKind, annotation string) (Rule, error) {
	texts := []string{annotation}
	if strings.HasPrefix(strings.TrimSpace(annotation), "[") && (json.Unmarshal([]byte(annotation), &texts) != nil || len(texts) == 0) {
		return Rule{}, errors.New(`must be one expression, or a JSON array of them such as ["condition=Ready"]`)
	}
	var all []expression
	for _, text := range texts {
		parsed, err := parseExpression(strings.TrimSpace(text))
		if err != nil {
			return Rule{}, err
		}
		all = append(all, parsed)
	}
	return Rule{Judge: func(r Reading) Verdict {
		for _, holds := range all {
			if verdict := holds(r.Object); verdict.Missing != "" {
				return cmp.Or(stalled(r.Object), failureOf(For(kind), r), verdict)
			}
		}
		return Verdict{}
	}}, nil
}

// failureOf keeps a Job that has failed from being waited on for something else.
func failureOf(rule Rule, r Reading) Verdict {
	if rule.Judge != nil && rule.Judge(r).Failed {
		return rule.Judge(r)
	}
	return Verdict{}
}

func parseExpression(text string) (expression, error) {
	switch form, rest, _ := strings.Cut(text, "="); {
	case form == "condition" && rest != "" && rest[0] != '=':
		kind, status, _ := strings.Cut(rest, "=")
		return conditionIs(kind, cmp.Or(status, "True")), nil
	case form == "jsonpath":
		return parseJSONPath(rest)
	}
	return nil, fmt.Errorf("must be condition=Type[=Status] or jsonpath={path}[=value], not %q", text)
}

func conditionIs(kind, status string) expression {
	return func(object tree.Object) Verdict {
		switch c := conditionOf(object, kind); {
		case c.status == "":
			return waiting("it has no condition %s yet", kind)
		case c.stale:
			return unobserved
		case !strings.EqualFold(c.status, status):
			return Verdict{Missing: joined(": ", fmt.Sprintf("its condition %s is %s", kind, c.status), c.String())}
		}
		return Verdict{}
	}
}

func parseJSONPath(text string) (expression, error) {
	cause := errors.New("write it as jsonpath={.status.phase}=Running, without shell quotes")
	// Both the path and the value may hold braces, so the path ends at the first one where it parses.
	for end, char := range text {
		value, compares := strings.CutPrefix(text[end+1:], "=")
		if char != '}' || text[0] != '{' || !compares && value != "" {
			continue
		}
		source := strings.TrimPrefix(strings.TrimSpace(text[1:end]), "$")
		path, err := jsonpath.Parse("$" + source)
		if cause = err; err == nil {
			return pathIs(path, source, value, compares), nil
		}
	}
	return nil, fmt.Errorf("has a bad JSONPath: %w", cause)
}

// pathIs never quotes the value that it finds, which may be a secret.
func pathIs(path *jsonpath.Path, source, want string, compares bool) expression {
	return func(object tree.Object) Verdict {
		matches := path.Select(object)
		switch {
		case trails(tree.Get(object, "status", "observedGeneration"), object):
			return unobserved
		case len(matches) == 0:
			return waiting("it has nothing at %s yet", source)
		case !compares:
			return Verdict{}
		}
		got := fmt.Sprint(matches[0])
		switch match := matches[0].(type) {
		case tree.Object, []any:
			return failed(fmt.Sprintf("waitFor cannot compare %s, which is an object or a list; name one of its values", source))
		case nil:
			got = "null"
		case float64:
			got = strconv.FormatFloat(match, 'f', -1, 64)
		}
		if got != want {
			return waiting("%s is not %s yet", source, want)
		}
		return Verdict{}
	}
}
