package nodewatch

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/agent"
	"github.com/nodeslice/nodeslice/internal/cluster/publish"
	"github.com/nodeslice/nodeslice/internal/cluster/watch"
	"github.com/nodeslice/nodeslice/internal/input/inventory"
	"github.com/nodeslice/nodeslice/internal/translate"
)

// The methods here are for outputs. Their errors are agent.ErrPending or made by
// agent.Blocked, because a watch tries again by itself and then calls Refresh.

// Node is what is kept of the Node. The rest of its status changes all the time.
type Node struct {
	UID            types.UID
	KubeletVersion string
}

// KubeletBefore reports whether the kubelet is known to be older than 1.minor.
func (n Node) KubeletBefore(minor uint) bool {
	v, err := version.ParseGeneric(n.KubeletVersion)
	return err == nil && v.LessThan(version.MajorMinor(1, minor))
}

// View is what the watches know of nodeslice's own objects of one kind.
type View struct {
	Node   Node
	Stored publish.Stored
	// Revision rises whenever the watch sees a change.
	Revision uint64
	// SliceVersion is the version of the DRA API. It is empty for the NodeFeature.
	SliceVersion string
}

// Node returns the agent's Node. Nothing is published without it, because nfd-gc
// would delete the NodeFeature.
func (w *Watches) Node() (Node, error) {
	nodes, err := w.node.Get()
	if err == nil && len(nodes) == 0 {
		err = fmt.Errorf("the cluster has no Node %q yet (--node-name or NODE_NAME must name it)", w.core.Node)
	}
	return nodes[w.core.Node], ForOutput(err)
}

// Feature returns the view of the NodeFeature.
func (w *Watches) Feature() (View, error) {
	node, err := w.Node()
	if err != nil {
		return View{}, err
	}
	view := View{Node: node, Revision: w.feature.Revision()}
	features, err := w.feature.Get()
	if apierrors.IsNotFound(err) {
		err = errors.New("the cluster lacks NFD's NodeFeature CRD: install NFD, or run with --only resourceslice")
	}
	view.Stored.Features = slices.Collect(maps.Values(features))
	return view, ForOutput(err)
}

// Slices returns the view of the slices. The error is ErrNoDRA if the node cannot have any.
func (w *Watches) Slices() (View, error) {
	node, err := w.Node()
	if err != nil {
		return View{}, err
	}
	view := View{Node: node, Revision: w.slices.Revision()}
	all, err := w.allSlices()
	if err != nil {
		return View{}, ForOutput(err)
	}
	view.SliceVersion = *w.sliceVersion.Load()
	for _, s := range all {
		if s.own != nil {
			view.Stored.Slices = append(view.Stored.Slices, *s.own)
		}
	}
	return view, nil
}

// PublishedFeatures returns the features in the node's NodeFeature. With an error,
// they are the last known.
func (w *Watches) PublishedFeatures() (nfd.Features, error) {
	features, err := w.feature.Get()
	return features[w.opts.Namespace+"/"+inventory.ObjectName(w.core.Node)].Spec.Features, ForOutput(err)
}

// OtherPools returns the node's pools of other drivers, each in its newest generation.
// It needs Options.OtherPools.
func (w *Watches) OtherPools() ([][]resourcev1.ResourceSlice, error) {
	all, err := w.slices.Get()
	if err != nil {
		return nil, ForOutput(err)
	}
	var others []resourcev1.ResourceSlice
	for _, s := range all {
		if s.other != nil {
			others = append(others, *s.other)
		}
	}
	return translate.CurrentPools(others), nil
}

// allSlices returns the node's slices of all drivers.
func (w *Watches) allSlices() (map[string]slice, error) {
	if w.slices == nil {
		return nil, ErrNoDRA
	}
	if node, _ := w.Node(); node.KubeletBefore(32) {
		return nil, fmt.Errorf("%w: the kubelet is %s, and the kubelet plugin needs 1.32 or later", ErrNoDRA, node.KubeletVersion)
	}
	return w.slices.Get()
}

// ForOutput turns a watch's error into one that an output can return.
func ForOutput(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, watch.ErrPending):
		return agent.ErrPending
	}
	return agent.Blocked(err)
}
