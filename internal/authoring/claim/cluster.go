package claim

import (
	"context"
	"fmt"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nodeslice/nodeslice/internal/cluster/kube"
)

// Fetch adds a cluster's classes and taint rules, and the allocations of its claims.
// It leaves out those of the claims to be tried, which would stand in their own way.
func (c *Cluster) Fetch(ctx context.Context, client *kube.Client, tried []Claim) error {
	if err := list(ctx, client, "deviceclasses", func(class resourcev1.DeviceClass) { c.Classes = append(c.Classes, class) }); err != nil {
		return err
	}
	if err := list(ctx, client, "devicetaintrules", func(rule resourcev1.DeviceTaintRule) { c.TaintRules = append(c.TaintRules, rule) }); err != nil {
		return err
	}
	return list(ctx, client, "resourceclaims", func(held resourcev1.ResourceClaim) {
		same := func(t Claim) bool {
			return t.Kind == "ResourceClaim" && t.Name == held.Name && t.Namespace == held.Namespace
		}
		if held.Status.Allocation != nil && !slices.ContainsFunc(tried, same) {
			c.Allocated = append(c.Allocated, resourcev1.ResourceClaim{Status: held.Status})
		}
	})
}

// list reads a resource in the newest version served, if any is. The parts that
// are used here are the same in all of them.
func list[T any](ctx context.Context, client *kube.Client, resource string, each func(T)) error {
	for _, version := range []string{"v1", "v1beta2", "v1beta1", "v1alpha3"} {
		r := schema.GroupVersionResource{Group: resourcev1.GroupName, Version: version, Resource: resource}
		served, err := client.Serves(ctx, r)
		if served {
			err = kube.List(ctx, client, r, "", metav1.ListOptions{}, func(item T) error { each(item); return nil })
		}
		if err != nil {
			return fmt.Errorf("listing %s: %w", resource, err)
		} else if served {
			break
		}
	}
	return nil
}
