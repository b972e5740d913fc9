package kube

import (
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/input/inventory"
	"github.com/nodeslice/nodeslice/internal/translate/sliceapi"
)

// AddFeatures adds the NodeFeatures that nfd-master would use, of one node
// or, if node is empty, of all.
func (c *Client) AddFeatures(ctx context.Context, inv *inventory.Inventory, node string) error {
	if served, err := c.Serves(ctx, NodeFeatures()); err != nil {
		return err
	} else if !served {
		return errors.New("the cluster has no NodeFeature CRD: is NFD installed?")
	}
	selector := nfd.NodeFeatureObjNodeNameLabel
	if node != "" {
		selector += "=" + node
	}
	return List(ctx, c, NodeFeatures(), "", metav1.ListOptions{LabelSelector: selector}, func(object nfd.NodeFeature) error {
		if name := object.Labels[nfd.NodeFeatureObjNodeNameLabel]; inventory.IsNodeName(name) {
			return inv.AddFeature(name, object)
		}
		return nil
	})
}

// AddSlices adds the slices of one node, with those bound to no one node,
// or, if node is empty, all slices.
func (c *Client) AddSlices(ctx context.Context, inv *inventory.Inventory, node string) error {
	version, err := c.SliceVersion(ctx)
	if err != nil {
		return err
	} else if version == "" {
		return errors.New("the cluster serves no ResourceSlices: DRA is off")
	}
	selectors := []string{""}
	if node != "" {
		selectors = []string{sliceapi.NodeSelector(version, node), sliceapi.NodeSelector(version, "")}
	}
	for _, selector := range selectors {
		if err := c.ListSlices(ctx, version, metav1.ListOptions{FieldSelector: selector}, inv.AddSlice); err != nil {
			return err
		}
	}
	return nil
}
