package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"

	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Ref names an object or, without Name, the objects of a kind in a namespace.
type Ref struct {
	Resource
	Namespace, Name string
}

// WriteOptions go with a create or a patch.
type WriteOptions struct {
	Manager string
	DryRun  bool
	// Decisive says that a dry run is worth the full patience, since something will be deleted on its word.
	Decisive bool
	// Strict makes the server refuse unknown fields instead of dropping them.
	Strict bool
}

func (c *Cluster) request(ctx context.Context, verb string, ref Ref) (*rest.Request, error) {
	client, err := c.client(ctx)
	if err != nil {
		return nil, err
	}
	request := client.Verb(verb).AbsPath(apiPath(ref.Kind.GroupVersion())).NamespaceIfScoped(ref.Namespace, ref.Namespaced && ref.Namespace != "").Resource(ref.Plural)
	if ref.Name != "" {
		request = request.Name(ref.Name)
	}
	return request, nil
}

// send makes one request about ref, with body as JSON unless it is nil.
func (c *Cluster) send(ctx context.Context, verb string, ref Ref, body any, prepare func(*rest.Request)) (tree.Object, error) {
	request, err := c.request(ctx, verb, ref)
	if err != nil {
		return nil, err
	}
	if body != nil {
		text, err := json.Marshal(body)
		if err != nil {
			return nil, fmt.Errorf("encoding the request: %w", err)
		}
		request.SetHeader("Content-Type", "application/json").Body(text)
	}
	prepare(request)
	text, err := c.answer(ctx, request)
	if err != nil {
		return nil, err
	}
	var object tree.Object
	if err := kjson.Unmarshal(text, &object); err != nil {
		return nil, fmt.Errorf("decoding the server's answer: %w", err)
	}
	return object, nil
}

func (c *Cluster) getRaw(ctx context.Context, location string) ([]byte, error) {
	client, err := c.client(ctx)
	if err != nil {
		return nil, err
	}
	parsed, err := url.Parse(location)
	if err != nil {
		return nil, err
	}
	request := client.Get().AbsPath(parsed.Path).SetHeader("Accept", "application/json")
	for name, values := range parsed.Query() {
		request.Param(name, values[0])
	}
	return c.answer(ctx, request)
}

func (c *Cluster) getJSON(ctx context.Context, location string, into any) error {
	text, err := c.getRaw(ctx, location)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

// Get returns the object, or nil if there is none.
func (c *Cluster) Get(ctx context.Context, ref Ref) (tree.Object, error) {
	object, err := c.send(ctx, http.MethodGet, ref, nil, func(*rest.Request) {})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return object, err
}

func (o WriteOptions) context(ctx context.Context) context.Context {
	if o.DryRun && !o.Decisive {
		return withLimit(ctx, dryRunPatience)
	}
	return ctx
}

func (o WriteOptions) prepare(request *rest.Request) {
	request.Param("fieldManager", o.Manager)
	if o.DryRun {
		request.Param("dryRun", metav1.DryRunAll)
	}
	if o.Strict {
		request.Param("fieldValidation", metav1.FieldValidationStrict)
	}
}

// Create makes an object, and fails if it exists.
func (c *Cluster) Create(ctx context.Context, ref Ref, object tree.Object, options WriteOptions) (tree.Object, error) {
	ref.Name = ""
	return c.send(options.context(ctx), http.MethodPost, ref, object, options.prepare)
}

// Apply is server-side apply. It overrides conflicts, which the plan has already judged.
func (c *Cluster) Apply(ctx context.Context, ref Ref, object tree.Object, options WriteOptions) (tree.Object, error) {
	c.written.Store(ref, true)
	return c.send(options.context(ctx), http.MethodPatch, ref, object, func(request *rest.Request) {
		options.prepare(request.SetHeader("Content-Type", string(types.ApplyYAMLPatchType)).Param("force", "true"))
	})
}

// PatchOp is one operation of a JSON patch.
type PatchOp struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// Patch applies a JSON patch.
func (c *Cluster) Patch(ctx context.Context, ref Ref, ops []PatchOp, options WriteOptions) (tree.Object, error) {
	c.written.Store(ref, true)
	return c.send(options.context(ctx), http.MethodPatch, ref, ops, func(request *rest.Request) {
		options.prepare(request.SetHeader("Content-Type", string(types.JSONPatchType)))
	})
}

// Delete asks for an object's deletion, and returns the object if finalizers hold it back.
// It is no error if the object of the options' UID is gone.
func (c *Cluster) Delete(ctx context.Context, ref Ref, options metav1.DeleteOptions) (held tree.Object, err error) {
	if len(options.DryRun) == 0 {
		// Whatever it owned or held goes with it.
		c.deleted.Store(true)
		defer c.snapshots.forgetAll()
		defer c.unrecorded.forgetAll()
	}
	answer, err := c.send(ctx, http.MethodDelete, ref, options, func(request *rest.Request) {
		for _, mode := range options.DryRun {
			request.Param("dryRun", mode) // the body's counts, but an audit log shows only this
		}
	})
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) && c.isAnother(ctx, ref, options.Preconditions) {
		return nil, nil
	}
	if len(tree.List(answer, "metadata", "finalizers")) == 0 {
		return nil, err
	}
	return answer, nil
}

func (c *Cluster) isAnother(ctx context.Context, ref Ref, wanted *metav1.Preconditions) bool {
	live, err := c.Get(ctx, ref)
	return err == nil && wanted != nil && tree.String(live, "metadata", "uid") != string(*wanted.UID)
}

// HasDeleted reports whether this run has deleted an object.
func (c *Cluster) HasDeleted() bool { return c.deleted.Load() }
