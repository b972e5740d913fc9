// Package nodewatch is the input that watches the agent's own Node, NodeFeature and
// ResourceSlices. The outputs read from it too, so an idle agent sends no requests.
package nodewatch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/agent"
	"github.com/nodeslice/nodeslice/internal/agent/yield"
	"github.com/nodeslice/nodeslice/internal/cluster/kube"
	"github.com/nodeslice/nodeslice/internal/cluster/watch"
	"github.com/nodeslice/nodeslice/internal/input/inventory"
	"github.com/nodeslice/nodeslice/internal/translate/sliceapi"
)

// ErrNoDRA is why a node gets no slices although nothing is wrong.
var ErrNoDRA = fmt.Errorf("ResourceSlices are %w", watch.ErrAbsent)

// maxHeadStart is how long the NodeFeature's watch waits for that of the slices.
const maxHeadStart = 2 * time.Second

// Options say what is watched.
type Options struct {
	Namespace, Driver string
	// Feature and Slices are set for the kinds that the agent publishes.
	Feature, Slices bool
	// OtherPools keeps other drivers' slices whole, and watches them even without Slices.
	OtherPools bool
}

// Watches holds the three watches.
type Watches struct {
	core   agent.Services
	client *kube.Client
	opts   Options

	node         *watch.Set[Node]
	feature      *watch.Set[nfd.NodeFeature] // nil unless opts.Feature
	slices       *watch.Set[slice]           // nil unless opts.Slices or opts.OtherPools
	sliceVersion atomic.Pointer[string]
}

// slice is what is kept of a ResourceSlice: the object if it is nodeslice's own, and
// otherwise its PCI functions.
type slice struct {
	own       *resourcev1.ResourceSlice
	driver    string
	functions sliceapi.Functions
	// other is the name and the spec of another driver's slice, with Options.OtherPools.
	other *resourcev1.ResourceSlice
}

// New returns watches that have not started.
func New(core agent.Services, client *kube.Client, opts Options) *Watches {
	return &Watches{core: core, client: client, opts: opts}
}

// Start implements agent.Input. The watches start one after another. All at once
// they would open a connection each, and a starting fleet would put three times the
// requests in the server's queue.
func (w *Watches) Start(ctx context.Context) {
	w.node = watch.Start(ctx, w.findNode, digestNode, w.core.Refresh)
	if w.opts.Slices || w.opts.OtherPools {
		w.slices = watch.Start(ctx, w.findSlices, w.digestSlice, w.core.Refresh)
	}
	if w.opts.Feature {
		w.feature = watch.Start(ctx, w.findFeature, digestFeature, w.core.Refresh)
	}
}

// Contribute implements agent.Input.
func (w *Watches) Contribute(facts *agent.Facts) {
	if w.feature != nil {
		published, err := w.PublishedFeatures()
		facts.Published, facts.PublishedPending = published, errors.Is(err, agent.ErrPending)
	}
	if all, err := w.allSlices(); err == nil && w.opts.Slices {
		facts.OtherDrivers = yield.NewOthers()
		for _, name := range slices.Sorted(maps.Keys(all)) {
			s := all[name]
			facts.OtherDrivers.Add(s.driver, s.functions.Own, s.functions.Parents)
		}
	}
}

func (w *Watches) findNode(context.Context) (watch.Target, error) {
	return watch.Target{Resource: w.client.Dynamic.Resource(kube.Nodes()), Fields: "metadata.name=" + w.core.Node}, nil
}

func (w *Watches) findSlices(ctx context.Context) (watch.Target, error) {
	w.node.AwaitFirstAttempt(ctx)
	version, err := w.client.SliceVersion(ctx)
	switch {
	case err != nil:
		return watch.Target{}, err
	case version == "":
		return watch.Target{}, fmt.Errorf("%w: the cluster has no DRA API (resource.k8s.io), which is on by default from Kubernetes 1.34", ErrNoDRA)
	case version == sliceapi.V1alpha2 || version == sliceapi.V1alpha3:
		return watch.Target{}, fmt.Errorf("%w: the cluster has only resource.k8s.io/%s, and the kubelet plugin needs v1beta1 or later (Kubernetes 1.32)", ErrNoDRA, version)
	}
	w.sliceVersion.Store(&version)
	return watch.Target{Resource: w.client.Dynamic.Resource(sliceapi.Resource(version)), Fields: sliceapi.NodeSelector(version, w.core.Node)}, nil
}

// findFeature looks in all namespaces, since a copy in another would double every device.
func (w *Watches) findFeature(ctx context.Context) (watch.Target, error) {
	w.node.AwaitFirstAttempt(ctx)
	if w.slices != nil {
		limited, cancel := context.WithTimeout(ctx, maxHeadStart)
		defer cancel()
		w.slices.AwaitFirstAttempt(limited)
	}
	return watch.Target{Resource: w.client.Dynamic.Resource(kube.NodeFeatures()), Fields: "metadata.name=" + inventory.ObjectName(w.core.Node)}, nil
}

// The server has validated these objects, so converting them cannot fail.

func digestNode(u *unstructured.Unstructured) Node {
	kubelet, _, _ := unstructured.NestedString(u.Object, "status", "nodeInfo", "kubeletVersion")
	return Node{u.GetUID(), kubelet}
}

func digestFeature(u *unstructured.Unstructured) (object nfd.NodeFeature) {
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &object)
	return object
}

func (w *Watches) digestSlice(u *unstructured.Unstructured) slice {
	object, _ := sliceapi.Decode(u.GetAPIVersion(), func(into any) error {
		return runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, into)
	})
	if object.Spec.Driver == w.opts.Driver {
		return slice{own: &object}
	}
	s := slice{driver: object.Spec.Driver}
	for _, device := range object.Spec.Devices {
		functions := sliceapi.FunctionsOf(s.driver, device)
		s.functions.Own = append(s.functions.Own, functions.Own...)
		s.functions.Parents = append(s.functions.Parents, functions.Parents...)
	}
	if w.opts.OtherPools {
		s.other = &resourcev1.ResourceSlice{Spec: object.Spec}
		s.other.Name = object.Name
	}
	return s
}
