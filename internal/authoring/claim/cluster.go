package claim

import (
	"context"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"

	"github.com/nodeslice/nodeslice/internal/cluster/kube"
)

// Fetch adds a cluster's classes and taint rules, and the allocations of its claims.
// It leaves out those of the claims to be tried, which would stand in their own way.
func (c *Cluster) Fetch(ctx context.Context, client *kube.Client, tried []Claim) error {
	if err := kube.ListDRA(ctx, client, "deviceclasses", func(class resourcev1.DeviceClass) { c.Classes = append(c.Classes, class) }); err != nil {
		return err
	}
	if err := kube.ListDRA(ctx, client, "devicetaintrules", func(rule resourcev1.DeviceTaintRule) { c.TaintRules = append(c.TaintRules, rule) }); err != nil {
		return err
	}
	return kube.ListDRA(ctx, client, "resourceclaims", func(held resourcev1.ResourceClaim) {
		same := func(t Claim) bool {
			return t.Kind == "ResourceClaim" && t.Name == held.Name && t.Namespace == held.Namespace
		}
		if held.Status.Allocation != nil && !slices.ContainsFunc(tried, same) {
			c.Allocated = append(c.Allocated, resourcev1.ResourceClaim{Status: held.Status})
		}
	})
}
