package plan

import (
	"slices"

	"github.com/plumbline-dev/plumbline/internal/ownership"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Verdict says what a difference in the live object amounts to.
type Verdict int

// The verdicts.
const (
	Drifted      Verdict = iota // a declared field was changed or removed
	Shared                      // another manager has a right to it
	Irreversible                // the server cannot undo the change
	Added                       // somebody added an undeclared field by hand
	Stray                       // a write of ours added it, and state did not record that write
)

// Finding is one difference between the server's last answer and the live object.
type Finding struct {
	Path    tree.Path
	Verdict Verdict
	// Live and Declared are nil where absent.
	Live, Declared any
	// By is who holds the live value. The cluster does not record who removed one.
	By ownership.Manager
	// Repair says that the write puts the declared value back.
	Repair bool
}

// hasClaim reports whether a manager's hold on a field counts whatever the field's value.
func hasClaim(m ownership.Manager) bool {
	return !m.Ours && !m.ByHand() && (m.Applies || m.ByPulumi() || m.Subresource == "scale")
}

// isController reports whether a manager is some other program that writes by Update.
func isController(m ownership.Manager) bool {
	return !m.Ours && !m.ByHand() && !hasClaim(m) && m.Name != ""
}

// judge says whose field f is, given that its live value has moved.
func (w *walker) judge(f field, holders ownership.Ledger) Finding {
	finding := Finding{Path: f.path, Live: f.live, Declared: f.declared, By: holders.Others().Latest()}
	sharers := holders.Where(func(m ownership.Manager) bool {
		undoneRepair := slices.Contains(w.in.Receipt.Repaired, RepairedField{f.path.String(), m.Name})
		return hasClaim(m) || isController(m) && (f.sent == "" || w.in.Receipt.Derived || undoneRepair)
	})
	switch {
	case len(sharers) > 0:
		finding.Verdict, finding.By = Shared, sharers.Latest()
	case len(holders) == 0 && w.in.Autoscaled && f.path.HasPrefix(replicas) && tree.IsZero(f.live):
		finding.Verdict, finding.By = Shared, ownership.Manager{Name: "an autoscaler"}
	case w.locks.freeze(f) || grewByHand(w.in.Kind, f):
		finding.Verdict = Irreversible
	}
	return finding
}

// settle reports a moved field and returns whether the declared value is to be written.
// recorded says that state already holds the moved value.
func (w *walker) settle(f field, finding Finding, recorded bool) bool {
	edited := f.edited()
	switch {
	case finding.Verdict == Shared && edited:
		w.conflict(finding)
		return true
	case f.sent == nil && edited:
		return true // newly declared, so it cannot have drifted
	case edited:
		finding.Verdict, finding.Repair = Drifted, true
	case finding.Verdict == Drifted:
		finding.Repair = w.repairs(recorded)
	}
	w.Findings = append(w.Findings, finding)
	if finding.Repair && isController(finding.By) {
		w.repaired = append(w.repaired, RepairedField{f.path.String(), finding.By.Name})
	}
	return finding.Repair
}

func (w *walker) repairs(recorded bool) bool {
	return w.in.Policy != Warn || recorded && w.in.Role != Member && (w.in.Receipt.Refreshed || w.in.Receipt.Derived)
}

func (w *walker) conflict(finding Finding) {
	if !w.in.Force && (w.in.Role != Adopter || !finding.By.ByPulumi()) {
		w.Conflicts = append(w.Conflicts, finding)
	}
}
