package agent

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/agent/yield"
	"github.com/nodeslice/nodeslice/internal/cluster/kube"
	"github.com/nodeslice/nodeslice/internal/cluster/publish"
	"github.com/nodeslice/nodeslice/internal/cluster/watch"
	"github.com/nodeslice/nodeslice/internal/input/inventory"
	"github.com/nodeslice/nodeslice/internal/translate/sliceapi"
)

// errNoDRA is why a node gets no slices although nothing is wrong.
var errNoDRA = fmt.Errorf("ResourceSlices are %w", watch.ErrAbsent)

// cluster watches the agent's own node's objects, so that an idle agent asks the
// server nothing.
type cluster struct {
	client          *kube.Client
	name, namespace string

	node    *watch.Set[node]
	feature *watch.Set[nfd.NodeFeature] // nil unless the NodeFeature is published
	slices  *watch.Set[slice]           // nil unless slices are published

	// These are set when a watch has news of its kind.
	featureTouched, slicesTouched atomic.Bool
	sliceVersion                  atomic.Pointer[string]
}

// node leaves out the status, which changes all the time.
type node struct {
	uid     types.UID
	kubelet string
}

// slice has the object if it is nodeslice's own, and causes if it is not.
type slice struct {
	own    *resourcev1.ResourceSlice
	causes yield.Causes
}

func watchCluster(ctx context.Context, client *kube.Client, opts Options, driver string, changed func()) *cluster {
	c := &cluster{client: client, name: opts.Node, namespace: opts.Namespace}
	touch := func(flag *atomic.Bool) func() {
		return func() {
			flag.Store(true)
			changed()
		}
	}

	// One watch starts after the other. All at once, they would open a connection
	// each, and a starting fleet would put three times the requests in the server's queue.
	c.node = watch.Start(ctx, c.findNode, digestNode, changed)
	before := c.node.Tried()
	if opts.Only != publish.ResourceSlice {
		c.feature = watch.Start(ctx, after(before, c.findFeature), digestFeature, touch(&c.featureTouched))
		before = c.feature.Tried()
	}
	if opts.Only != publish.NodeFeature {
		digest := func(u *unstructured.Unstructured) slice { return digestSlice(u, driver) }
		c.slices = watch.Start(ctx, after(before, c.findSlices), digest, touch(&c.slicesTouched))
	}
	return c
}

func after(closed <-chan struct{}, resolve watch.Resolver) watch.Resolver {
	return func(ctx context.Context) (watch.Target, error) {
		select {
		case <-closed:
			return resolve(ctx)
		case <-ctx.Done():
			return watch.Target{}, ctx.Err()
		}
	}
}

func (c *cluster) findNode(context.Context) (watch.Target, error) {
	return watch.Target{Resource: c.client.Dynamic.Resource(kube.Nodes()), Fields: "metadata.name=" + c.name}, nil
}

// findFeature looks in all namespaces, since a copy in another would double every device.
func (c *cluster) findFeature(context.Context) (watch.Target, error) {
	return watch.Target{Resource: c.client.Dynamic.Resource(kube.NodeFeatures()), Fields: "metadata.name=" + inventory.ObjectName(c.name)}, nil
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

func digestFeature(u *unstructured.Unstructured) (object nfd.NodeFeature) {
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &object)
	return object
}

func digestSlice(u *unstructured.Unstructured, own string) slice {
	object, _ := sliceapi.Decode(u.GetAPIVersion(), func(into any) error {
		return runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, into)
	})
	if object.Spec.Driver == own {
		return slice{own: &object}
	}
	return slice{causes: yield.OfSlice(object)}
}

// kubeletBefore reports whether the kubelet is known to be older than 1.minor.
func (n node) kubeletBefore(minor uint) bool {
	v, err := version.ParseGeneric(n.kubelet)
	return err == nil && v.LessThan(version.MajorMinor(1, minor))
}

// view is what the watches knew when a reconcile began. It does not change, so
// that what is published was worked out from the same view that allowed it.
type view struct {
	node      node
	published nfd.Features
	// slices has those of all drivers. It is nil if the node is to have none of ours.
	slices map[string]slice
	// stored has our own objects, and versions their resource versions by kind and name.
	stored   publish.Stored
	versions map[string]map[string]string
	// touched says of each kind whether there has been news since the last view.
	touched map[string]bool

	// Each says why its part is not known, or why it cannot be published now.
	nodeErr, featureErr, slicesErr error
}

// view works on a nil cluster, too.
func (c *cluster) view() (v view) {
	if c == nil {
		return v
	}
	// Before the sets are read, so that no news is taken without being seen.
	v.touched = map[string]bool{publish.NodeFeature: c.featureTouched.Swap(false), publish.ResourceSlice: c.slicesTouched.Swap(false)}
	v.versions = map[string]map[string]string{publish.NodeFeature: {}, publish.ResourceSlice: {}}
	// Without its Node, nfd-gc would sweep the NodeFeature away.
	nodes, err := c.node.Get()
	if v.node, v.nodeErr = nodes[c.name], err; err == nil && len(nodes) == 0 {
		v.nodeErr = fmt.Errorf("the cluster has no Node %q yet (--node-name or NODE_NAME must name it)", c.name)
	}
	if c.feature != nil {
		features, err := c.feature.Get()
		for key, object := range features {
			v.stored.Features = append(v.stored.Features, object)
			if object.Namespace == c.namespace {
				key, v.published = object.Name, object.Spec.Features
			}
			v.versions[publish.NodeFeature][key] = object.ResourceVersion
		}
		if v.featureErr = err; apierrors.IsNotFound(err) {
			v.featureErr = errors.New("the cluster lacks NFD's NodeFeature CRD: install NFD, or run with --only resourceslice")
		}
	}
	if c.slices != nil && v.node.kubeletBefore(32) {
		v.slicesErr = fmt.Errorf("%w: the kubelet is %s, and the kubelet plugin needs 1.32 or later", errNoDRA, v.node.kubelet)
	} else if c.slices != nil {
		v.slices, v.slicesErr = c.slices.Get()
	}
	for name, s := range v.slices {
		if s.own != nil {
			v.stored.Slices = append(v.stored.Slices, *s.own)
			v.versions[publish.ResourceSlice][name] = s.own.ResourceVersion
		}
	}
	return v
}

// pending reports whether a watch has yet to hear from the server.
func (v view) pending() bool {
	return errors.Is(errors.Join(v.nodeErr, v.featureErr, v.slicesErr), watch.ErrPending)
}
