// Package report words a plan's findings for people. It does no I/O.
package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/plumbline-dev/plumbline/internal/ownership"
	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Report is one object's plan, with what it takes to word it.
type Report struct {
	Object   string // such as "Deployment shop/web"
	Plan     *plan.Plan
	Live     tree.Object
	Secrets  state.Secrets
	Redactor *state.Redactor
}

// Message is one entry for the log.
type Message struct {
	Text    string
	Warning bool
}

// mostLines keeps one wrecked object from burying the others.
const mostLines = 20

// Messages returns what there is to say: nothing for an object that is as it was left.
func (r Report) Messages(now time.Time) []Message {
	var messages []Message
	if r.Plan.Fate == plan.Finished {
		messages = append(messages, Message{Text: r.Object + " has finished and is gone; it is not run again"})
	}
	if lines := r.lines(now); len(lines) > 0 {
		messages = append(messages, Message{block(r.heading(), lines), true})
	}
	if paths := r.Plan.EditsThat(plan.MayReplace); len(paths) > 0 && len(r.Plan.EditsThat(plan.Replaces)) == 0 {
		text := fmt.Sprintf("%s may be replaced: %s is not known yet, and a change to it needs a replacement", r.Object, paths[0])
		messages = append(messages, Message{text, true})
	}
	return messages
}

func block(heading string, lines []string) string {
	if extra := len(lines) - mostLines; extra > 1 {
		lines = append(lines[:mostLines], fmt.Sprintf("and %d more", extra))
	}
	for i, line := range lines {
		lines[i] = strings.ReplaceAll(line, "\n", `\n`) // a key in the cluster must not forge a line
	}
	return heading + "\n  " + strings.Join(lines, "\n  ")
}

// Edits words the program's changes, for an object that has no diff of its own in the CLI. It returns "" for none.
func (r Report) Edits() string {
	var lines []string
	for _, edit := range r.Plan.Edits {
		was, now := r.words(difference{edit.Path, edit.Was, edit.Now}, "absent", "removed")
		lines = append(lines, fmt.Sprintf("%s: %s -> %s", edit.Path, was, now))
	}
	if len(lines) == 0 {
		return ""
	}
	return block("~ "+r.Object, lines)
}

func (r Report) heading() string {
	onlyShared := !slices.ContainsFunc(r.Plan.Findings, func(f plan.Finding) bool { return f.Verdict != plan.Shared })
	if onlyShared && r.Plan.Fate == plan.Intact {
		return "shared fields in " + r.Object
	}
	return "drift in " + r.Object
}

func (r Report) lines(now time.Time) []string {
	var lines []string
	if line := r.fate(); line != "" {
		lines = append(lines, line)
	}
	if r.Plan.Fate == plan.Terminating {
		return lines
	}
	// What will be repaired comes first.
	for _, repaired := range []bool{true, false} {
		for _, finding := range r.Plan.Findings {
			if finding.Repair == repaired {
				lines = append(lines, r.findingLines(finding, now)...)
			}
		}
	}
	return lines
}

const notRepaired = "not repaired under driftPolicy: warn"

func (r Report) fate() string {
	outcome := func(restored string) string {
		if r.Plan.Restore {
			return restored
		}
		return notRepaired
	}
	switch r.Plan.Fate {
	case plan.Deleted:
		return "deleted; " + outcome("it will be created again")
	case plan.Terminating:
		return fmt.Sprintf("being deleted, held by the finalizers %s; %s",
			render(slices.Concat(tree.List(r.Live, "metadata", "finalizers"), tree.List(r.Live, "spec", "finalizers"))), outcome("it will be created again once it is gone"))
	case plan.Recreated:
		return "deleted and made again by somebody else; " + outcome("the new object will be taken over")
	case plan.Orphaned:
		return "deleted; a Patch does not create its target"
	case plan.NotFound:
		return "not found, or another object has its name, and state does not say which cluster it was in; if this is the right one, run `pulumi up --refresh`"
	case plan.Intact, plan.Unread, plan.Finished:
	}
	return ""
}

func (r Report) findingLines(f plan.Finding, now time.Time) []string {
	by := Attribution(f.By.Name, f.By.Time, now)
	switch f.Verdict {
	case plan.Added:
		if f.Repair {
			return []string{fmt.Sprintf("%s: added by hand%s; it will be removed", f.Path, by)}
		}
		return []string{fmt.Sprintf("%s: added by hand%s; left alone", f.Path, by)}
	case plan.Stray:
		// Its value may be a secret that state never learnt of.
		return []string{fmt.Sprintf("%s: left by an update that did not finish; it will be removed", f.Path)}
	case plan.Drifted, plan.Shared, plan.Irreversible:
	}
	var lines []string
	for _, d := range differences(f.Path, f.Live, f.Declared) {
		live, declared := r.pair(d)
		switch {
		case f.Repair:
			lines = append(lines, fmt.Sprintf("%s: %s -> %s%s", d.path, live, declared, by))
		case f.Verdict == plan.Shared:
			lines = append(lines, fmt.Sprintf("%s: %s, declared %s%s; shared, so left alone", d.path, live, declared, by))
		case f.Verdict == plan.Irreversible:
			lines = append(lines, fmt.Sprintf("%s: %s, declared %s%s; the server cannot undo this, so update the program", d.path, live, declared, by))
		default:
			lines = append(lines, fmt.Sprintf("%s: %s, declared %s%s; %s", d.path, live, declared, by, notRepaired))
		}
	}
	return lines
}

// Attribution words who holds a value, and since when. It returns "" for nobody.
func Attribution(manager string, at, now time.Time) string {
	switch {
	case manager == "":
		return ""
	case at.IsZero():
		return " (" + manager + ")"
	}
	return fmt.Sprintf(" (%s, %s ago)", manager, duration.ShortHumanDuration(max(now.Sub(at), 0)))
}

// Holder names a field manager in a sentence.
func Holder(m ownership.Manager) string {
	if m.Applies || m.Subresource != "" || !m.Time.IsZero() {
		return fmt.Sprintf("the field manager %q", m.Name)
	}
	return m.Name
}
