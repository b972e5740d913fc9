package agent

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/inventory"
	"github.com/nodeslice/nodeslice/internal/kube"
	"github.com/nodeslice/nodeslice/internal/publish"
	"github.com/nodeslice/nodeslice/internal/sliceapi"
	"github.com/nodeslice/nodeslice/internal/watch"
	"github.com/nodeslice/nodeslice/internal/yield"
)

// errNoDRA is why a node gets no slices although nothing is wrong.
var errNoDRA = fmt.Errorf("ResourceSlices are %w", watch.ErrAbsent)

// cluster is the agent's view of its own node's objects. Watches keep it, so an
// idle agent asks the server nothing.
type cluster struct {
	client *kube.Client
	name   string

	node    *watch.Set[node]
	feature *watch.Set[feature] // nil unless the NodeFeature is published
	slices  *watch.Set[slice]   // nil unless slices are published

	// These are set when a kind has to be compared with the server's again.
	featureTouched, slicesTouched atomic.Bool
	sliceVersion                  atomic.Pointer[string]
}

// node leaves out the status, which changes all the time.
type node struct {
	uid     types.UID
	kubelet string
}

type feature struct {
	version  string
	features nfd.Features
}

// slice has a version if it is nodeslice's own, and causes if it is not.
type slice struct {
	version string
	causes  yield.Causes
}

func watchCluster(ctx context.Context, client *kube.Client, opts Options, driver string, changed func()) *cluster {
	c := &cluster{client: client, name: opts.Node}
	touch := func(flags ...*atomic.Bool) func() {
		return func() {
			for _, flag := range flags {
				flag.Store(true)
			}
			changed()
		}
	}
	fixed := func(target watch.Target) func(context.Context) (watch.Target, error) {
		return func(context.Context) (watch.Target, error) { return target, nil }
	}

	nodes := watch.Target{Resource: client.Dynamic.Resource(kube.Nodes()), Fields: "metadata.name=" + opts.Node}
	c.node = watch.Start(ctx, fixed(nodes), digestNode, touch(&c.featureTouched, &c.slicesTouched))
	if opts.Only != publish.ResourceSlice {
		features := watch.Target{Resource: client.Dynamic.Resource(kube.NodeFeatures()).Namespace(opts.Namespace), Fields: "metadata.name=" + inventory.ObjectName(opts.Node)}
		c.feature = watch.Start(ctx, fixed(features), digestFeature, touch(&c.featureTouched))
	}
	if opts.Only != publish.NodeFeature {
		digest := func(u *unstructured.Unstructured) slice { return digestSlice(u, driver) }
		c.slices = watch.Start(ctx, c.findSlices, digest, touch(&c.slicesTouched))
	}
	return c
}

func (c *cluster) findSlices(ctx context.Context) (watch.Target, error) {
	v, err := c.client.SliceVersion(ctx)
	switch {
	case err != nil:
		return watch.Target{}, err
	case v == "":
		return watch.Target{}, fmt.Errorf("%w: the cluster has no DRA API (resource.k8s.io), which is on by default from Kubernetes 1.34", errNoDRA)
	case v == sliceapi.V1alpha2 || v == sliceapi.V1alpha3:
		return watch.Target{}, fmt.Errorf("%w: the cluster has only resource.k8s.io/%s, and the kubelet plugin needs v1beta1 or later (Kubernetes 1.32)", errNoDRA, v)
	}
	c.sliceVersion.Store(&v)
	return watch.Target{Resource: c.client.Dynamic.Resource(sliceapi.Resource(v)), Fields: sliceapi.NodeSelector(v, c.name)}, nil
}

func digestNode(u *unstructured.Unstructured) node {
	kubelet, _, _ := unstructured.NestedString(u.Object, "status", "nodeInfo", "kubeletVersion")
	return node{u.GetUID(), kubelet}
}

// The server has validated these objects, so they convert.

func digestFeature(u *unstructured.Unstructured) feature {
	var object nfd.NodeFeature
	u.SetManagedFields(nil)
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &object)
	return feature{u.GetResourceVersion(), object.Spec.Features}
}

func digestSlice(u *unstructured.Unstructured, own string) slice {
	if driver, _, _ := unstructured.NestedString(u.Object, "spec", "driver"); driver == own {
		return slice{version: u.GetResourceVersion()}
	}
	object, _ := sliceapi.Decode(u.GetAPIVersion(), func(into any) error {
		return runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, into)
	})
	return slice{causes: yield.OfSlice(object)}
}

// ownNode returns the Node, without which nothing is published: nfd-gc would
// sweep the NodeFeature away, and nothing would own the objects.
func (c *cluster) ownNode() (node, error) {
	nodes, err := c.node.Get()
	n, ok := nodes[c.name]
	if err == nil && !ok {
		err = fmt.Errorf("the cluster has no Node %q yet (--node-name or NODE_NAME must name it)", c.name)
	}
	return n, err
}

// kubeletBefore reports whether the kubelet is known to be older than 1.minor.
func (n node) kubeletBefore(minor uint) bool {
	v, err := version.ParseGeneric(n.kubelet)
	return err == nil && v.LessThan(version.MajorMinor(1, minor))
}

// slicesOf returns the node's slices of all drivers, or why it can have none now.
func (c *cluster) slicesOf(n node) (map[string]slice, error) {
	if n.kubeletBefore(32) {
		return nil, fmt.Errorf("%w: the kubelet is %s, and the kubelet plugin needs 1.32 or later", errNoDRA, n.kubelet)
	}
	return c.slices.Get()
}

// pending reports whether a watch has yet to hear from the server.
func (c *cluster) pending() bool {
	_, nodeErr := c.node.Get()
	var featureErr, slicesErr error
	if c.feature != nil {
		_, featureErr = c.feature.Get()
	}
	if c.slices != nil {
		_, slicesErr = c.slices.Get()
	}
	return errors.Is(errors.Join(nodeErr, featureErr, slicesErr), watch.ErrPending)
}
