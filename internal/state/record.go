package state

import (
	"maps"
	"slices"
	"strings"

	"github.com/plumbline-dev/plumbline/internal/ownership"
	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// The keys that the outputs hold beside the object. The official provider needs the first three.
const (
	inputsKey         = "__inputs"
	initialVersionKey = "__initialApiVersion"
	managerKey        = "__fieldManager"
	// ReceiptKey is ours.
	ReceiptKey = "__plumbline"
)

// Record is what state holds of one object.
type Record struct {
	Object Document // as the server last returned it, to a write or a refresh
	Sent   Document // the checked inputs at the last write

	InitialAPIVersion string
	FieldManager      string

	// Receipt is nil if the official provider wrote last.
	Receipt *plan.Receipt
	Cluster Cluster
	// Unfinished says why the last operation did not complete.
	Unfinished string
	// Claim is the mark that the object got when this resource took it over.
	Claim string
}

// Decode reads a resource's outputs. oldInputs are the engine's own copy of the inputs.
func Decode(outputs, oldInputs Document) (Record, error) {
	outputs = fromOldestShape(outputs)
	r := Record{
		Object: outputs, Sent: outputs.Field(inputsKey),
		InitialAPIVersion: tree.String(outputs.Object, initialVersionKey),
		FieldManager:      tree.String(outputs.Object, managerKey),
	}
	if err := r.decodeReceipt(outputs.Object); err != nil {
		return Record{}, err
	}

	r.Object.Object = maps.Clone(r.Object.Object)
	maps.DeleteFunc(r.Object.Object, func(key string, _ any) bool { return strings.HasPrefix(key, "__") })
	r.Object.Secrets = slices.DeleteFunc(slices.Clone(r.Object.Secrets), func(path tree.Path) bool {
		return strings.HasPrefix(path[0].Name, "__")
	})
	r.Object, r.Sent = r.Object.Dashed(), r.Sent.Dashed()
	if r.Receipt == nil {
		r.Sent = lastSent(r.Sent, oldInputs.Dashed(), r.Object.Object)
		r.Claim = ownership.Read(r.Object.Object).Claim()
	}
	return r, nil
}

// notStored would copy a Secret's data into the open, or double the size of the state.
var notStored = []tree.Path{tree.Fields("metadata", "managedFields"), tree.Fields("metadata", "annotations", plan.LastApplied)}

// Encode returns the outputs to store. Whatever is secret in the inputs is secret in the object,
// and so is any copy of a secret that redactor finds there.
func (r Record) Encode(redactor *Redactor) Document {
	sent := r.Sent.WithSecretData()
	object := Document{Object: tree.CloneObject(r.Object.Object), Secrets: slices.Concat(r.Object.Secrets, sent.Secrets)}
	for _, path := range notStored {
		path.Delete(object.Object)
	}
	if annotations := notStored[1][:2]; tree.IsZero(annotations.In(object.Object)) {
		annotations.Delete(object.Object)
	}
	object = object.WithSecretData()
	object.Secrets = append(object.Secrets, copies(object, sent, redactor)...).wholeLists()
	sent.Secrets = sent.Secrets.wholeLists()

	out, stored := object.Underscored(), sent.Underscored()
	out.Object[inputsKey] = stored.Object
	out.Secrets = append(out.Secrets, stored.Secrets.Under(tree.Fields(inputsKey))...)
	out.Object[initialVersionKey], out.Object[managerKey] = r.InitialAPIVersion, r.FieldManager
	if r.Receipt != nil {
		receipt := r.encodeReceipt(object.Secrets, redactor)
		out.Object[ReceiptKey] = receipt.Object
		out.Secrets = append(out.Secrets, receipt.Secrets.Under(tree.Fields(ReceiptKey))...)
	}
	return out
}

// copies finds the places to which admission or a controller has copied a secret.
func copies(object, sent Document, redactor *Redactor) Secrets {
	var found Secrets
	tree.Leaves(object.Object, nil, func(path tree.Path, leaf any) {
		text, isText := leaf.(string)
		serverSet := len(path) == 2 && path[0].Name == "metadata"
		if isText && !serverSet && !object.Secrets.Cover(path) && path.In(sent.Object) != leaf && redactor.Finds(text) {
			found = append(found, path)
		}
	})
	return found
}

// Exposes reports whether state holds in the open a value that declared marks as secret.
func (r Record) Exposes(declared Document) bool {
	exposed := false
	tree.Leaves(declared.Object, nil, func(path tree.Path, leaf any) {
		for _, stored := range []Document{r.Object, r.Sent} {
			inTheOpen := path.In(stored.Object) != nil && !stored.Secrets.Cover(path)
			exposed = exposed || inTheOpen && leaf != nil && declared.Secrets.Cover(path)
		}
	})
	return exposed
}
