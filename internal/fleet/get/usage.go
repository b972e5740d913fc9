package get

import (
	"cmp"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"

	"github.com/nodeslice/nodeslice/internal/input/manifest"
)

type deviceID struct{ driver, pool, name string }

// holding is who has one device.
type holding struct{ claims, pods []string }

// Usage is what keeps devices from being free: allocated claims and DeviceTaintRules.
type Usage struct {
	// Claims counts the claims that were added, allocated or not.
	Claims int

	held map[deviceID]holding
	// heldOn lists the held devices of each node.
	heldOn map[string][]deviceID
	rules  map[string]resourcev1.DeviceTaintRuleSpec
}

// NewUsage returns a Usage in which nothing is held or tainted.
func NewUsage() *Usage {
	return &Usage{held: map[deviceID]holding{}, heldOn: map[string][]deviceID{}, rules: map[string]resourcev1.DeviceTaintRuleSpec{}}
}

// AddRule adds a DeviceTaintRule.
func (u *Usage) AddRule(rule resourcev1.DeviceTaintRule) { u.rules[rule.Name] = rule.Spec }

// AddClaim adds a ResourceClaim, of which only the name and the status are read.
func (u *Usage) AddClaim(claim resourcev1.ResourceClaim) {
	u.Claims++
	allocation := claim.Status.Allocation
	if allocation == nil {
		return
	}
	namespace := cmp.Or(claim.Namespace, "default") + "/"
	for _, result := range allocation.Devices.Results {
		if ptr.Deref(result.AdminAccess, false) {
			continue // the scheduler still gives the device to others
		}
		id := deviceID{result.Driver, result.Pool, result.Device}
		h, known := u.held[id]
		if node := allocatedNode(allocation); !known && node != "" {
			u.heldOn[node] = append(u.heldOn[node], id)
		}
		h.claims = withName(h.claims, namespace+claim.Name)
		for _, user := range claim.Status.ReservedFor {
			if user.Resource == "pods" {
				h.pods = withName(h.pods, namespace+user.Name)
			} else {
				h.pods = withName(h.pods, namespace+user.Resource+"/"+user.Name)
			}
		}
		u.held[id] = h
	}
}

// withName adds a name to a sorted list, once.
func withName(names []string, name string) []string {
	i, found := slices.BinarySearch(names, name)
	if found {
		return names
	}
	return slices.Insert(names, i, name)
}

// allocatedNode returns the node of an allocation that is for one node only.
func allocatedNode(allocation *resourcev1.AllocationResult) string {
	if selector := allocation.NodeSelector; selector != nil && len(selector.NodeSelectorTerms) == 1 {
		for _, field := range selector.NodeSelectorTerms[0].MatchFields {
			if field.Key == "metadata.name" && field.Operator == "In" && len(field.Values) == 1 {
				return field.Values[0]
			}
		}
	}
	return ""
}

// AddDocument adds a claim or a taint rule from a file, and passes over other objects.
func (u *Usage) AddDocument(doc *manifest.Document) error {
	switch doc.Kind {
	case "ResourceClaim":
		// The spec differs between the versions of the API, and is not needed.
		var claim resourcev1.ResourceClaim
		if err := cmp.Or(doc.DecodeAt(manifest.Path{}.Field("metadata"), &claim.ObjectMeta), doc.DecodeAt(manifest.Path{}.Field("status"), &claim.Status)); err != nil {
			return err
		}
		u.AddClaim(claim)
	case "DeviceTaintRule":
		var rule resourcev1.DeviceTaintRule
		if err := doc.Decode(&rule); err != nil {
			return err
		}
		u.AddRule(rule)
	}
	return nil
}
