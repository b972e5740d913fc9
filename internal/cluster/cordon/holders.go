package cordon

import (
	"cmp"
	"context"
	"maps"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodeslice/nodeslice/internal/cluster/kube"
	"github.com/nodeslice/nodeslice/internal/cluster/taintrule"
)

// Holder is a pod, or a group of pods, whose claim has one of the cordoned devices.
type Holder struct {
	// Resource is "pods" for a pod.
	Resource, Namespace, Name string
	// Claim is the claim that evicts it first, or any if none does.
	Claim   string
	Evicted bool
	// AfterSeconds is how long the claim's toleration delays the eviction.
	AfterSeconds int64
}

// claim is the part of a ResourceClaim that is the same in every version.
type claim struct {
	Metadata metav1.ObjectMeta              `json:"metadata"`
	Status   resourcev1.ResourceClaimStatus `json:"status"`
}

// findHolders returns who holds the devices, each once, and what a taint does to them.
func findHolders(ctx context.Context, client *kube.Client, devices []device, taint resourcev1.DeviceTaint) ([]Holder, error) {
	wanted := map[taintrule.Device]bool{}
	for _, d := range devices {
		wanted[d.Device] = true
	}
	holders := map[[3]string]Holder{}
	err := kube.ListDRA(ctx, client, "resourceclaims", func(c claim) {
		if c.Status.Allocation == nil {
			return
		}
		for _, result := range c.Status.Allocation.Devices.Results {
			if !wanted[taintrule.Device{Driver: result.Driver, Pool: result.Pool, Name: result.Device}] {
				continue
			}
			limits, forever := taintrule.TimeLimits(taint, result.Tolerations)
			h := Holder{Namespace: c.Metadata.Namespace, Claim: c.Metadata.Name, Evicted: taint.Effect == resourcev1.DeviceTaintEffectNoExecute && !forever}
			if h.Evicted && len(limits) > 0 {
				h.AfterSeconds = slices.Min(limits)
			}
			for _, user := range c.Status.ReservedFor {
				h.Resource, h.Name = user.Resource, user.Name
				key := [3]string{h.Resource, h.Namespace, h.Name}
				if earlier, known := holders[key]; !known || h.evictedBefore(earlier) {
					holders[key] = h
				}
			}
		}
	})
	return slices.SortedFunc(maps.Values(holders), func(a, b Holder) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Resource, b.Resource))
	}), err
}

func (h Holder) evictedBefore(other Holder) bool {
	return h.Evicted && (!other.Evicted || h.AfterSeconds < other.AfterSeconds)
}
