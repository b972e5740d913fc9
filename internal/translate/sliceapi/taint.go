package sliceapi

import (
	"maps"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"
)

// WithTaints returns the slice as the scheduler sees it, with the taints of the
// DeviceTaintRules that select its devices.
func WithTaints(slice *resourcev1.ResourceSlice, rules map[string]resourcev1.DeviceTaintRuleSpec) *resourcev1.ResourceSlice {
	if len(rules) == 0 {
		return slice
	}
	slice = slice.DeepCopy()
	for _, name := range slices.Sorted(maps.Keys(rules)) {
		s, spec := rules[name].DeviceSelector, &slice.Spec
		if s == nil || ptr.Deref(s.Driver, spec.Driver) != spec.Driver || ptr.Deref(s.Pool, spec.Pool.Name) != spec.Pool.Name {
			continue
		}
		for i, d := range spec.Devices {
			if ptr.Deref(s.Device, d.Name) == d.Name {
				spec.Devices[i].Taints = append(spec.Devices[i].Taints, rules[name].Taint)
			}
		}
	}
	return slice
}

// Blocks reports whether a taint has to be tolerated.
func Blocks(taint resourcev1.DeviceTaint) bool {
	return taint.Effect == resourcev1.DeviceTaintEffectNoSchedule || taint.Effect == resourcev1.DeviceTaintEffectNoExecute
}
