package state

import (
	"encoding/json"
	"fmt"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// receiptFormat rises only with a change that older releases would misread.
const receiptFormat = 2

type storedReceipt struct {
	Format     int               `json:"format"`
	At         string            `json:"at,omitempty"` // format 1 has the object "cluster" instead
	Exceptions []storedException `json:"exceptions,omitempty"`
	Repaired   []storedRepair    `json:"repaired,omitempty"`
	Strays     []string          `json:"strays,omitempty"`
	Refreshed  bool              `json:"refreshed,omitempty"`
	Derived    bool              `json:"derived,omitempty"`
	Unfinished string            `json:"unfinished,omitempty"`
	Claim      string            `json:"claim,omitempty"`
}

type storedException struct {
	Path  []any `json:"path"` // field names and item positions
	Value any   `json:"value,omitempty"`
}

type storedRepair struct {
	Path    string `json:"path"`
	Manager string `json:"manager"`
}

func (r *Record) decodeReceipt(outputs tree.Object) error {
	value := outputs[ReceiptKey]
	if value == nil {
		return nil
	}
	if format, _ := tree.Number(tree.Get(value, "format")); format > receiptFormat {
		return fmt.Errorf("its state has format %v, and this release of Plumbline reads up to %d; upgrade the plugin", format, receiptFormat)
	}
	var stored storedReceipt
	if err := convert(value, &stored); err != nil {
		return fmt.Errorf("the output %s in its state is damaged; remove it with `pulumi stack export` and `import`: %w", ReceiptKey, err)
	}
	r.Cluster, r.Unfinished, r.Claim = RecordedCluster(outputs), stored.Unfinished, stored.Claim
	r.Receipt = new(stored.receipt())
	return nil
}

func (s storedReceipt) receipt() plan.Receipt {
	receipt := plan.Receipt{Strays: s.Strays, Refreshed: s.Refreshed, Derived: s.Derived}
	for _, exception := range s.Exceptions {
		receipt.Exceptions = append(receipt.Exceptions, plan.Exception{Path: loadPath(exception.Path), Value: exception.Value})
	}
	for _, repair := range s.Repaired {
		receipt.Repaired = append(receipt.Repaired, plan.RepairedField(repair))
	}
	return receipt
}

func storeReceipt(r plan.Receipt) storedReceipt {
	stored := storedReceipt{Format: receiptFormat, Strays: r.Strays, Refreshed: r.Refreshed, Derived: r.Derived}
	for _, exception := range r.Exceptions {
		stored.Exceptions = append(stored.Exceptions, storedException{storePath(exception.Path), exception.Value})
	}
	for _, repair := range r.Repaired {
		stored.Repaired = append(stored.Repaired, storedRepair(repair))
	}
	return stored
}

func loadPath(steps []any) (path tree.Path) {
	for _, step := range steps {
		if index, isIndex := tree.Number(step); isIndex && index >= 0 {
			path = path.Index(int(index))
		} else {
			path = path.Field(fmt.Sprint(step))
		}
	}
	return path
}

func storePath(path tree.Path) (steps []any) {
	for _, step := range path {
		if step.IsItem {
			steps = append(steps, step.Index)
		} else {
			steps = append(steps, step.Name)
		}
	}
	return steps
}

func (r Record) encodeReceipt(secrets Secrets, redactor *Redactor) Document {
	stored := storeReceipt(*r.Receipt)
	stored.At, stored.Unfinished, stored.Claim = r.Cluster.packed(), r.Unfinished, r.Claim
	var out Document
	for i, exception := range r.Receipt.Exceptions {
		if secrets.Touch(exception.Path) {
			out.Secrets = append(out.Secrets, tree.Fields("exceptions").Index(i))
		}
	}
	if err := convert(stored, &out.Object); err != nil {
		panic(err) // it holds JSON values only
	}
	tree.Leaves(out.Object, nil, func(path tree.Path, leaf any) {
		if text, isText := leaf.(string); isText && path[0].Name != "at" && redactor.Finds(text) {
			out.Secrets = append(out.Secrets, path)
		}
	})
	return out
}

func convert(from, to any) error {
	text, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return kjson.Unmarshal(text, to)
}
