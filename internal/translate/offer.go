package translate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"

	"github.com/nodeslice/nodeslice/internal/input/config"
	"github.com/nodeslice/nodeslice/internal/schema"
	"github.com/nodeslice/nodeslice/internal/text"
	"github.com/nodeslice/nodeslice/internal/translate/sliceapi"
)

// maxTaints is the limit of 1.33 and 1.34, and so what every server takes.
const maxTaints = 4

// offered keeps the devices that the offer selects, and each PCI function once:
// two devices for one card could go to two pods.
func (t *Translator) offered(devices []Device) []Device {
	if t.mapping.Offer == nil {
		return devices
	}
	devices = slices.DeleteFunc(devices, func(d Device) bool {
		return !slices.ContainsFunc(t.mapping.Offer, func(s config.Selector) bool { return selects(s, d) })
	})
	owner := map[string]string{}
	for _, feature := range schema.FunctionFeatures() {
		devices = slices.DeleteFunc(devices, func(d Device) bool {
			address := d.Hardware().PCIFunction()
			if d.Feature != feature || d.Shape != schema.Instances || address == "" {
				return false
			}
			if owner[address] == "" {
				owner[address] = feature
				return false
			}
			// Disks on one controller are different things.
			return owner[address] != schema.Disk || feature != schema.Disk
		})
	}
	return devices
}

// offersFeature reports whether any of a feature can be offered.
func (t *Translator) offersFeature(name string) bool {
	return t.mapping.Offer == nil || slices.ContainsFunc(t.mapping.Offer, func(s config.Selector) bool {
		return s.Feature == name || s.Feature == config.AllFeatures
	})
}

// UnhealthyTaint returns the key of the taint that a failed device gets.
func (t *Translator) UnhealthyTaint() string { return t.driver + "/unhealthy" }

// taints returns a device's taints, the strongest first.
func (t *Translator) taints(d Device) []resourcev1.DeviceTaint {
	var taints []resourcev1.DeviceTaint
	add := func(key, value string, effect resourcev1.DeviceTaintEffect) {
		if !slices.ContainsFunc(taints, func(t resourcev1.DeviceTaint) bool { return t.Key == key && t.Effect == effect }) {
			taints = append(taints, resourcev1.DeviceTaint{Key: key, Value: text.LabelValue(value), Effect: effect})
		}
	}
	if hardware := d.Hardware(); hardware.Health() == schema.HealthFailed {
		add(t.UnhealthyTaint(), cmp.Or(text.LabelValue(hardware.HealthReason()), schema.HealthFailed), resourcev1.DeviceTaintEffectNoSchedule)
	}
	for _, rule := range t.mapping.Taints {
		if !selects(rule.Selector, d) {
			continue
		}
		if rule.ValueFrom != "" {
			rule.Value = d.Elements[rule.ValueFrom]
		}
		add(rule.Key, rule.Value, rule.Effect)
	}
	// NoExecute, NoSchedule and None are in this order as text, too.
	slices.SortStableFunc(taints, func(a, b resourcev1.DeviceTaint) int { return cmp.Compare(a.Effect, b.Effect) })
	return taints
}

// adapt leaves out what the target would drop or refuse, and says so.
func adapt(devices []Device, can sliceapi.Abilities) (kept []Device, notes []string) {
	for _, d := range devices {
		if !can.Taints && sliceapi.Blocked(d.Device) {
			notes = append(notes, fmt.Sprintf("withheld %s (%s): the target keeps no device taints", d.Name, d.Taints[0].String()))
			continue
		}
		none := slices.IndexFunc(d.Taints, func(t resourcev1.DeviceTaint) bool { return t.Effect == resourcev1.DeviceTaintEffectNone })
		if none >= 0 && !can.NoneEffect {
			notes = append(notes, "left out taints with the effect None: the target does not have it")
			d.Taints = d.Taints[:none]
		}
		if len(d.Taints) > maxTaints {
			notes = append(notes, fmt.Sprintf("%s has %d taints: kept the strongest %d, the most that every server takes", d.Name, len(d.Taints), maxTaints))
			d.Taints = d.Taints[:maxTaints]
		}
		if d.AllowMultipleAllocations != nil && !can.Sharing {
			notes = append(notes, "CPU, memory and NUMA devices go to one claim at a time: the target does not keep allowMultipleAllocations")
			d.AllowMultipleAllocations, d.Capacity = nil, maps.Clone(d.Capacity)
			for name, capacity := range d.Capacity {
				d.Capacity[name] = resourcev1.DeviceCapacity{Value: capacity.Value}
			}
		}
		kept = append(kept, d)
	}
	slices.Sort(notes)
	return kept, slices.Compact(notes)
}
