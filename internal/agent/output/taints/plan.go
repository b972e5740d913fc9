package taints

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"

	"github.com/nodeslice/nodeslice/internal/cluster/taintrule"
	"github.com/nodeslice/nodeslice/internal/text"
	"github.com/nodeslice/nodeslice/internal/translate/sliceapi"
)

// planner decides which rules a node should have. Rules are kept by their names.
type planner struct {
	node string
	// key is that of the agent's taint.
	key string
	// failures holds the reason of each failed PCI function.
	failures map[string]string
}

// own returns the agent's rules. The node's cordons have the same label.
func (p planner) own(all map[string]taintrule.Rule) map[string]taintrule.Rule {
	own := maps.Clone(all)
	maps.DeleteFunc(own, func(_ string, rule taintrule.Rule) bool {
		return rule.Spec.Taint.Key != p.key || rule.Device().Pool != p.node
	})
	return own
}

// plan returns the wanted rules. The error names the failed devices that can get none.
func (p planner) plan(pools [][]resourcev1.ResourceSlice, stored map[string]taintrule.Rule) (map[string]taintrule.Rule, error) {
	// A device that no slice lists keeps its rule. The slice may have been wiped, and
	// must not return untainted.
	devices := map[taintrule.Device][]string{}
	for _, rule := range stored {
		devices[rule.Device()] = rule.Addresses()
	}
	for _, slice := range slices.Concat(pools...) {
		for _, d := range slice.Spec.Devices {
			device := taintrule.Device{Driver: slice.Spec.Driver, Pool: slice.Spec.Pool.Name, Name: d.Name}
			devices[device] = sliceapi.FunctionsOf(device.Driver, d).All()
		}
	}

	wanted := map[string]taintrule.Rule{}
	var outOfReach []string
	for device, addresses := range devices {
		i := slices.IndexFunc(addresses, func(address string) bool { return p.failures[address] != "" })
		switch {
		case i < 0:
		case device.Pool != p.node:
			outOfReach = append(outOfReach, device.String())
		default:
			taint := resourcev1.DeviceTaint{Key: p.key, Value: text.LabelValue(p.failures[addresses[i]]), Effect: resourcev1.DeviceTaintEffectNoSchedule}
			rule := taintrule.New(p.node, device, addresses, taint)
			wanted[rule.Name] = rule
		}
	}
	if len(outOfReach) > 0 {
		slices.Sort(outOfReach)
		return wanted, fmt.Errorf("failed, but not in a pool that is named after the node, so only nodeslice cordon can taint it: %s", strings.Join(outOfReach, ", "))
	}
	return wanted, nil
}
