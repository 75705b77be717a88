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
	// Strict makes the server refuse unknown fields instead of dropping them.
	Strict bool
}

func (c *Cluster) request(ctx context.Context, verb string, ref Ref) (*rest.Request, error) {
	client, err := c.client(ctx)
	if err != nil {
		return nil, err
	}
	request := client.Verb(verb).AbsPath(apiPath(ref.Kind.GroupVersion())).NamespaceIfScoped(ref.Namespace, ref.Namespaced).Resource(ref.Plural)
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
	text, err := answer(ctx, request)
	if err != nil {
		return nil, err
	}
	var object tree.Object
	if err := kjson.Unmarshal(text, &object); err != nil {
		return nil, fmt.Errorf("decoding the server's answer: %w", err)
	}
	return object, nil
}

func answer(ctx context.Context, request *rest.Request) ([]byte, error) {
	result := request.Do(ctx)
	if err := result.Error(); err != nil { // unlike Raw, it decodes the server's Status
		return nil, err
	}
	return result.Raw()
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
	return answer(ctx, request)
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

// List returns the objects of a kind in a namespace.
func (c *Cluster) List(ctx context.Context, ref Ref) ([]any, error) {
	list, err := c.send(ctx, http.MethodGet, ref, nil, func(*rest.Request) {})
	return tree.List(list, "items"), err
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
	return c.send(ctx, http.MethodPost, ref, object, options.prepare)
}

// Apply is server-side apply. It overrides conflicts, which the plan has already judged.
func (c *Cluster) Apply(ctx context.Context, ref Ref, object tree.Object, options WriteOptions) (tree.Object, error) {
	return c.send(ctx, http.MethodPatch, ref, object, func(request *rest.Request) {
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
	return c.send(ctx, http.MethodPatch, ref, ops, func(request *rest.Request) {
		options.prepare(request.SetHeader("Content-Type", string(types.JSONPatchType)))
	})
}

// Delete asks for an object's deletion. A missing object is no error.
func (c *Cluster) Delete(ctx context.Context, ref Ref, options metav1.DeleteOptions) error {
	if len(options.DryRun) == 0 {
		defer c.snapshots.forgetAll() // whatever it owned or held goes with it
	}
	_, err := c.send(ctx, http.MethodDelete, ref, options, func(*rest.Request) {})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
