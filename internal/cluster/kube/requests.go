package kube

import (
	"context"
	"encoding/json"
	"path"

	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/nodeslice/nodeslice/internal/input/manifest"
	"github.com/nodeslice/nodeslice/internal/translate/sliceapi"
)

// pageSize is nfd-master's. One answer for a whole large cluster times out.
const pageSize = "200"

// Ref names an object, or without a Name, a collection.
type Ref struct {
	Resource        schema.GroupVersionResource
	Namespace, Name string
}

func (r Ref) path() string {
	root := path.Join("/apis", r.Resource.Group, r.Resource.Version)
	if r.Resource.Group == "" {
		root = path.Join("/api", r.Resource.Version)
	}
	if r.Namespace != "" {
		root = path.Join(root, "namespaces", r.Namespace)
	}
	return path.Join(root, r.Resource.Resource, r.Name)
}

// do sends a request and decodes the answer into result, unless that is nil.
func do(ctx context.Context, request *rest.Request, result any) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	response := request.SetHeader("Accept", "application/json").Do(ctx)
	if err := response.Error(); err != nil || result == nil {
		return err
	}
	body, _ := response.Raw() // its error is the one above
	return json.Unmarshal(body, result)
}

func param(request *rest.Request, name, value string) {
	if value != "" {
		request.Param(name, value)
	}
}

// Get reads one object.
func (c *Client) Get(ctx context.Context, ref Ref, result any) error {
	return do(ctx, c.rest.Get().AbsPath(ref.path()), result)
}

// List calls each for the objects that the selectors of options pick, a page at a
// time. An empty namespace means all.
func List[T any](ctx context.Context, c *Client, resource schema.GroupVersionResource, namespace string, options metav1.ListOptions, each func(T) error) error {
	for next := ""; ; {
		request := c.rest.Get().AbsPath(Ref{Resource: resource, Namespace: namespace}.path()).Param("limit", pageSize)
		param(request, "labelSelector", options.LabelSelector)
		param(request, "fieldSelector", options.FieldSelector)
		param(request, "continue", next)
		var page struct {
			Metadata metav1.ListMeta   `json:"metadata"`
			Items    []json.RawMessage `json:"items"`
		}
		if err := do(ctx, request, &page); err != nil {
			return err
		}
		for _, raw := range page.Items {
			var item T
			if err := json.Unmarshal(raw, &item); err != nil {
				return err
			}
			if err := each(item); err != nil {
				return err
			}
		}
		if next = page.Metadata.Continue; next == "" {
			return nil
		}
	}
}

// ListSlices is List for ResourceSlices, which it reads in a version and hands out as v1.
func (c *Client) ListSlices(ctx context.Context, version string, options metav1.ListOptions, each func(resourcev1.ResourceSlice) error) error {
	return List(ctx, c, sliceapi.Resource(version), "", options, func(raw json.RawMessage) error {
		slice, err := sliceapi.DecodeJSON(version, raw)
		if err != nil {
			return err
		}
		return each(slice)
	})
}

// Write says who writes, and how.
type Write struct {
	FieldManager string
	// Force takes the fields that another manager has.
	Force  bool
	DryRun bool
}

func (w Write) send(ctx context.Context, request *rest.Request, ref Ref, object, result any) error {
	body, err := manifest.MarshalJSON(object)
	if err != nil {
		return err
	}
	param(request, "fieldManager", w.FieldManager)
	if w.DryRun {
		request.Param("dryRun", metav1.DryRunAll)
	}
	return do(ctx, request.AbsPath(ref.path()).Body(body), result)
}

// Apply writes an object by server-side apply.
func (c *Client) Apply(ctx context.Context, w Write, ref Ref, object, result any) error {
	request := c.rest.Patch(types.ApplyYAMLPatchType)
	if w.Force {
		request.Param("force", "true")
	}
	return w.send(ctx, request, ref, object, result)
}

// ReplaceSpec sets an object's whole spec, which removes fields of other managers.
func (c *Client) ReplaceSpec(ctx context.Context, w Write, ref Ref, spec any) error {
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value any    `json:"value"`
	}
	return w.send(ctx, c.rest.Patch(types.JSONPatchType), ref, []operation{{"replace", "/spec", spec}}, nil)
}

// RemoveAnnotation removes an annotation, whoever set it.
func (c *Client) RemoveAnnotation(ctx context.Context, w Write, ref Ref, key string) error {
	patch := map[string]map[string]map[string]*string{"metadata": {"annotations": {key: nil}}}
	return w.send(ctx, c.rest.Patch(types.MergePatchType), ref, patch, nil)
}

// Create adds an object to a collection. Unlike Apply, it drops the fields that the
// server does not know.
func (c *Client) Create(ctx context.Context, w Write, collection Ref, object, result any) error {
	request := c.rest.Post().SetHeader("Content-Type", "application/json").Param("fieldValidation", metav1.FieldValidationIgnore)
	return w.send(ctx, request, collection, object, result)
}

// Delete removes an object, unless another has taken its name.
func (c *Client) Delete(ctx context.Context, w Write, ref Ref, uid types.UID) error {
	options := metav1.NewPreconditionDeleteOptions(string(uid))
	if w.DryRun {
		// With a body, the server ignores the options in the URL.
		options.DryRun = []string{metav1.DryRunAll}
	}
	return Write{}.send(ctx, c.rest.Delete().SetHeader("Content-Type", "application/json"), ref, options, nil)
}
