package plan

import (
	"slices"

	"github.com/plumbline-dev/plumbline/internal/ownership"
	"github.com/plumbline-dev/plumbline/internal/shape"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Receipt is how the server's answer to the last write survives a refresh, which overwrites the outputs.
type Receipt struct {
	// Exceptions are where the answer differed from what was declared.
	Exceptions []Exception
	// Repaired are fields taken back from a controller. If it changes one again, the field is shared.
	Repaired []RepairedField
	// Strays are the paths of Stray findings that a refresh has since copied into state.
	Strays []string
	// Refreshed says that the outputs come from a refresh, not from the write.
	Refreshed bool
	// Derived says that the last write was not ours, and the receipt is inferred from its outputs.
	Derived bool
}

// Exception is the server's answer at one path. Its path counts items by position in what was sent.
type Exception struct {
	Path  tree.Path
	Value any // nil if the server left the field out
}

// RepairedField is a field, as Path.String names it, and the manager that it was taken from.
type RepairedField struct{ Path, Manager string }

// expectation is the answer to remember for a field whose declared value was not sent.
type expectation struct {
	path   tree.Path
	answer any
}

// answer rebuilds the server's last answer at the paths that were sent.
func (r Receipt) answer(t *shape.Type, sent tree.Object) any {
	answer := any(canonical(t, sent))
	for _, exception := range r.Exceptions {
		if exception.Value == nil {
			answer = exception.Path.Delete(answer)
		} else {
			answer = exception.Path.Set(answer, tree.Clone(exception.Value))
		}
	}
	return answer
}

// NewReceipt records the answer to a write that sent everything declared.
func NewReceipt(t *shape.Type, declared, response tree.Object) Receipt {
	return Receipt{Exceptions: exceptions(field{typ: t, declared: canonical(t, declared), live: response}, false, nil)}
}

// ReceiptFor records the answer to the plan's write.
func (p *Plan) ReceiptFor(response tree.Object) Receipt {
	root := field{typ: p.in.Shape, declared: p.declared, live: response}
	receipt := Receipt{Exceptions: exceptions(root, false, p.unsent), Repaired: slices.Clone(p.repaired)}
	for _, old := range p.in.Receipt.Repaired {
		edited := slices.ContainsFunc(p.Edits, func(e Edit) bool { return e.Path.String() == old.Path && p.root.at(e.Path).edited() })
		if !edited && !slices.Contains(receipt.Repaired, old) {
			receipt.Repaired = append(receipt.Repaired, old)
		}
	}
	return receipt
}

// ReceiptForRefresh returns the receipt to keep when the live object replaces the recorded one.
func (p *Plan) ReceiptForRefresh() Receipt {
	receipt := p.in.Receipt
	receipt.Refreshed, receipt.Strays = true, nil
	for _, finding := range p.Findings {
		if finding.Verdict == Stray {
			receipt.Strays = append(receipt.Strays, finding.Path.String())
		}
	}
	return receipt
}

// DeriveReceipt infers a receipt for state that has none. A value that another manager held when
// the outputs were stored was not the server's answer to us, so it makes no exception.
func DeriveReceipt(t *shape.Type, sent, outputs tree.Object, managers []string) Receipt {
	root := field{typ: t, declared: canonical(t, sent), live: outputs}
	ledger := ownership.Read(outputs, managers...)
	found := slices.DeleteFunc(exceptions(root, false, nil), func(e Exception) bool {
		holders := ledger.Holding(root.ownedWhole(e.Path))
		return len(holders) > 0 && len(holders.Ours()) == 0 && len(ledger.Ours()) > 0
	})
	return Receipt{Exceptions: found, Derived: true}
}

// ReceiptFromLive infers a receipt where state has no copy of the object. Only a value that we still
// hold can be the server's answer to us.
func ReceiptFromLive(t *shape.Type, sent, live tree.Object, managers []string) Receipt {
	root := field{typ: t, declared: canonical(t, sent), live: live}
	ledger := ownership.Read(live, managers...)
	found := slices.DeleteFunc(exceptions(root, false, nil), func(e Exception) bool {
		ours := len(ledger) == 0 || len(ledger.Holding(root.ownedWhole(e.Path)).Ours()) > 0
		return live == nil || e.Value == nil || !ours
	})
	return Receipt{Exceptions: found, Derived: true}
}

// exceptions compares what is declared at f with the response in f.live. Within a value that is
// owned whole, what the server added counts too.
func exceptions(f field, whole bool, unsent []expectation) []Exception {
	f.live = withExpectations(f, unsent)
	if f.typ.Equal(f.declared, f.live) && len(unsent) == 0 || len(f.path) == 1 && f.path[0].Name == "status" {
		return nil
	}
	steps, whole, ok := f.answeredParts(whole)
	if !ok {
		if f.typ.Equal(f.declared, f.live) {
			return nil
		}
		return []Exception{{f.path, tree.Clone(f.live)}}
	}
	var found []Exception
	for _, step := range steps {
		child := f.child(step)
		below := slices.DeleteFunc(slices.Clone(unsent), func(e expectation) bool { return !e.path.HasPrefix(child.path) })
		found = append(found, exceptions(child, whole, below)...)
	}
	return found
}

// withExpectations returns the response at f as it would be had everything declared been sent.
func withExpectations(f field, unsent []expectation) any {
	live := f.live
	for _, e := range unsent {
		switch below := e.path[len(f.path):]; {
		case len(below) == 0:
			return e.answer
		case live == nil && !below[0].IsItem:
			live = tree.Object{}
		case len(below) == 1 && below[0].IsItem && below.In(live) == nil && e.answer != nil:
			list := slices.Clone(tree.List(live))
			live = slices.Insert(list, min(below[0].Index, len(list)), e.answer)
		}
	}
	return live
}

// answeredParts returns the steps at which to compare f's parts, if the response has the same structure.
func (f field) answeredParts(whole bool) (steps []tree.Step, partsWhole, ok bool) {
	switch declared := f.declared.(type) {
	case tree.Object:
		live, isObject := f.live.(tree.Object)
		names := tree.Keys(declared)
		if whole = whole || f.typ.Atomic; whole {
			names = tree.Keys(declared, live)
		}
		for _, name := range names {
			steps = append(steps, tree.Step{Name: name})
		}
		return steps, whole, isObject
	case []any:
		live, isList := f.live.([]any)
		steps, keyed := f.typ.Steps(declared)
		if whole = whole || !keyed; whole && len(live) != len(declared) {
			return nil, true, false
		}
		missing := slices.ContainsFunc(steps, func(step tree.Step) bool { return step.In(live) == nil })
		reordered := keyed && f.typ.OrderMatters(declared) && !tree.Equal(orderOf(f, live, declared), orderOf(f, declared, live))
		return steps, whole, isList && !missing && !reordered
	}
	return nil, whole, false
}
