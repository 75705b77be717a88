package manifest

import (
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Object is a Kubernetes object, with its secrets marked and its place in its source.
type Object struct {
	state.Document
	from Document
}

// Where returns "file:line" for a field.
func (o Object) Where(path tree.Path) string { return o.from.Where(path) }

// Kind is the object's, as it declares it.
func (o Object) Kind() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(tree.String(o.Object, "apiVersion"), tree.String(o.Object, "kind"))
}

// Key identifies an object whatever its version.
type Key struct {
	Kind            schema.GroupKind
	Namespace, Name string
}

// Key returns the object's identity.
func (o Object) Key() Key {
	return Key{o.Kind().GroupKind(), tree.String(o.Object, "metadata", "namespace"), tree.String(o.Object, "metadata", "name")}
}

// ID is <namespace>/<name>, or the name alone.
func (k Key) ID() string { return strings.TrimPrefix(k.Namespace+"/"+k.Name, "/") }

func (k Key) String() string { return k.Kind.Kind + " " + k.ID() }

// Annotation returns "" for one that is absent.
func (o Object) Annotation(name string) string {
	return tree.String(o.Object, "metadata", "annotations", name)
}

// Conceal marks all of the object as secret but what names it.
func (o *Object) Conceal() {
	for key := range o.Object {
		if key != "apiVersion" && key != "kind" && key != "metadata" {
			o.Secrets = append(o.Secrets, tree.Fields(key))
		}
	}
	o.Secrets = append(o.Secrets, tree.Fields("metadata", "labels"), tree.Fields("metadata", "annotations"))
}

// Read is Parse and then Objects.
func Read(text Text, warn func(string)) ([]Object, error) {
	documents, err := Parse(text, warn)
	if err != nil {
		return nil, err
	}
	var objects []Object
	var problems []error
	for _, document := range documents {
		found, err := Objects(document, nil)
		objects, problems = append(objects, found...), append(problems, err)
	}
	return objects, errors.Join(problems...)
}

// Objects returns the object that a document is, or those in it if it is an array or a List.
func Objects(d Document, secrets state.Secrets) ([]Object, error) {
	var items tree.Path
	object, isObject := d.Value.(tree.Object)
	_, isArray := d.Value.([]any)
	_, hasItems := object["items"]
	switch kind := tree.String(object, "kind"); {
	case tree.IsUnknown(d.Value):
		return nil, fmt.Errorf("%s is %w", d.Where(nil), ErrUnknown)
	case d.Value == nil || isObject && len(object) == 0:
		return nil, nil
	case kind == "List" || strings.HasSuffix(kind, "List") && hasItems && object["spec"] == nil: // a custom kind's name may end so too
		items = tree.Fields("items")
		if tree.IsUnknown(object["items"]) {
			return nil, fmt.Errorf("the items of %s are %w", d.Where(nil), ErrUnknown)
		}
		if _, isList := object["items"].([]any); !hasItems || !isList && object["items"] != nil {
			return nil, fmt.Errorf("%s: a %s must have items, which are a list", d.Where(items), kind)
		}
		for _, item := range tree.List(object, "items") {
			// The API server leaves these out of the items of a list of one kind.
			if item := tree.Map(item); kind != "List" && len(item) > 0 && item["kind"] == nil && item["apiVersion"] == nil {
				item["apiVersion"], item["kind"] = object["apiVersion"], strings.TrimSuffix(kind, "List")
			}
		}
	case isObject:
		return single(d, secrets)
	case !isArray:
		return nil, fmt.Errorf("%s: this is not a Kubernetes object, which is a mapping with apiVersion, kind and metadata", d.Where(nil))
	}
	var objects []Object
	var problems []error
	for i := range tree.List(items.In(d.Value)) {
		found, err := Objects(d.at(items.Index(i)), secrets.Below(items.Index(i)))
		objects, problems = append(objects, found...), append(problems, err)
	}
	return objects, errors.Join(problems...)
}

// Elements returns an array's items, or else the document itself.
func (d Document) Elements() []Document {
	items, isArray := d.Value.([]any)
	if !isArray {
		return []Document{d}
	}
	elements := make([]Document, len(items))
	for i := range items {
		elements[i] = d.at(tree.Path{}.Index(i))
	}
	return elements
}

// Unchecked returns the document as an object, whatever it lacks.
func (d Document) Unchecked() Object { return Object{state.Document{Object: tree.Map(d.Value)}, d} }

// ErrUnknown says that a preview cannot know yet which objects there are.
var ErrUnknown = errors.New("not known yet")

func single(d Document, secrets state.Secrets) ([]Object, error) {
	o := d.Unchecked()
	isHook := o.Annotation("helm.sh/hook") != "" && tree.String(o.Object, "metadata", "generateName") != ""
	for _, path := range []tree.Path{tree.Fields("apiVersion"), tree.Fields("kind"), tree.Fields("metadata", "name"), tree.Fields("metadata", "namespace")} {
		value := path.In(o.Object)
		text, isText := value.(string)
		switch optional := path.String() == "metadata.namespace" || isHook && path.String() == "metadata.name"; {
		case tree.IsUnknown(value) || tree.IsUnknown(o.Object["metadata"]):
			return nil, fmt.Errorf("the %s of %s is %w", path, d.Where(nil), ErrUnknown)
		case value != nil && !isText:
			return nil, fmt.Errorf("%s: %s must be a string; put it in quotes", d.Where(path), path)
		case text == "" && !optional:
			return nil, fmt.Errorf("%s: this document has no %s", d.Where(nil), path)
		}
	}
	if o.Object["apiVersion"] == "core/v1" {
		o.Object["apiVersion"] = "v1"
	}
	if o.Kind().Version == "" {
		return nil, fmt.Errorf("%s: apiVersion must be like v1 or apps/v1", d.Where(tree.Fields("apiVersion")))
	}
	if secrets.Cover(nil) {
		o.Conceal()
	} else {
		o.Secrets = secrets
	}
	o.Document = o.WithSecretData()
	return []Object{o}, nil
}
