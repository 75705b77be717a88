package report

import (
	"time"

	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Kind is what has happened to a field or an object.
type Kind string

// The kinds of change.
const (
	Changed   Kind = "changed"
	Removed   Kind = "removed"
	Added     Kind = "added"
	Shared    Kind = "shared"
	Deleted   Kind = "deleted"
	Recreated Kind = "recreated"
)

// Change is a finding as data, with its secrets masked. Its JSON is a public format.
type Change struct {
	Kind Kind   `json:"change"`
	Path string `json:"path,omitempty"`
	// Drift is false for what the drift policy tolerates.
	Drift         bool      `json:"drift"`
	Live          any       `json:"live,omitempty"`
	Declared      any       `json:"declared,omitempty"`
	Secret        bool      `json:"secret,omitempty"`
	Manager       string    `json:"manager,omitempty"`
	Time          time.Time `json:"time,omitzero"`
	IgnoreChanges string    `json:"ignoreChanges,omitempty"`
}

// Changes returns what Messages words.
func (r Report) Changes() []Change {
	var changes []Change
	switch r.Plan.Fate {
	case plan.Deleted, plan.Terminating, plan.Orphaned:
		return []Change{{Kind: Deleted, Drift: true}}
	case plan.Recreated:
		changes = append(changes, Change{Kind: Recreated, Drift: true})
	default:
	}
	for _, f := range r.Plan.Findings {
		for _, d := range differences(f.Path, f.Live, f.Declared) {
			c := Change{Kind: Changed, Path: r.Redactor.Redact(d.path.String()), Drift: true, Manager: f.By.Name, Time: f.By.Time}
			switch {
			case f.Verdict == plan.Shared:
				c.Kind, c.Drift, c.IgnoreChanges = Shared, false, f.Path.Positional()
			case f.Verdict == plan.Added, f.Verdict == plan.Stray:
				c.Kind, c.Drift = Added, f.Repair
			case d.live == nil:
				c.Kind = Removed
			}
			c.Secret = r.touchesSecret(d.path) || f.Verdict == plan.Stray // a stray may be a secret that state never learnt of
			c.Live, c.Declared = r.masked(d.live, c.Secret), r.masked(d.declared, c.Secret)
			changes = append(changes, c)
		}
	}
	return changes
}

func (r Report) masked(value any, secret bool) any {
	if value != nil && secret {
		return state.Mask
	}
	masked := tree.Clone(value)
	tree.Leaves(value, nil, func(path tree.Path, leaf any) {
		if text, isText := leaf.(string); isText {
			masked = path.Set(masked, r.Redactor.Redact(text))
		}
	})
	return masked
}

// Values words both sides of a change.
func (c Change) Values() (live, declared string) {
	if c.Secret {
		show := map[bool]string{true: state.Mask}
		return show[c.Live != nil], show[c.Declared != nil]
	}
	return Report{Redactor: state.NewRedactor(state.Document{})}.words(difference{live: c.Live, declared: c.Declared}, "", "")
}
