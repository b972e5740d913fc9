package translate

import (
	"fmt"
	"maps"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"

	"github.com/nodeslice/nodeslice/internal/schema"
)

// room is how many attributes and capacities a device can have.
const room = resourcev1.ResourceSliceMaxAttributesAndCapacitiesPerDevice

func (d *Device) used() int { return len(d.Attributes) + len(d.Capacity) }

// fill puts an instance's elements on its device: first those that the first
// release put there, then health_reason, then the late ones. The late ones leave
// health_reason's place free, so a device that fails keeps all its attributes.
func (d *Device) fill(f feature, inOrder []column) {
	late := d.Hardware().LateElements()
	hasHealth := f.Index(schema.ElemHealthReason) >= 0
	waiting := map[string]column{}
	for _, c := range inOrder {
		if slices.Contains(late, c.element) || hasHealth && c.element == schema.ElemHealthReason {
			waiting[c.element] = c
		} else {
			d.add(c)
		}
	}
	limit := room
	if c, ok := waiting[schema.ElemHealthReason]; ok {
		d.add(c)
	} else if hasHealth && !slices.Contains(f.omit, schema.ElemHealthReason) {
		limit--
	}
	for _, element := range late {
		if c, ok := waiting[element]; ok && d.used() < limit {
			d.add(c)
		} else if ok {
			d.exact[element] = d.Elements[element]
		}
	}
}

// LeftOff is an element that a device has in its NodeFeature, but not in its slice.
type LeftOff struct {
	Feature, Element string
	// Omitted is true if the mapping leaves it off, and false if it did not fit.
	Omitted bool
}

// Advice says why the element is left off, and what to do about it.
func (l LeftOff) Advice() string {
	if l.Omitted {
		return fmt.Sprintf("mapping.features.%s.omit names it", l.Feature)
	}
	return fmt.Sprintf("it did not fit, as a device has room for %d attributes; mapping.features.%s.omit makes more room", room, l.Feature)
}

// LeftOff returns, by device name, the elements that one node's slices of this
// driver leave off. It reads them from the pool's annotation.
func (t *Translator) LeftOff(all []resourcev1.ResourceSlice) map[string][]LeftOff {
	leftOff := map[string][]LeftOff{}
	for _, pool := range CurrentPools(all) {
		if pool[0].Spec.Driver != t.driver {
			continue
		}
		r, _, err := readRecord(pool)
		if err != nil { // the way back reports that
			continue
		}
		devices := map[string]resourcev1.Device{}
		for _, slice := range pool {
			for _, device := range slice.Spec.Devices {
				devices[device.Name] = device
			}
		}
		for _, f := range r.Features {
			for name, values := range f.Values {
				if device, ok := devices[name]; ok {
					leftOff[name] = t.describe(f.Name, f.Shape).leftOff(device, values)
				}
			}
		}
	}
	return leftOff
}

// WouldLeaveOff returns the elements that would be left off an instance's device.
func (t *Translator) WouldLeaveOff(instance schema.Device) []LeftOff {
	f := t.describe(instance.Feature, schema.Instances)
	device := f.instanceDevice(instance.Elements, f.columns(instance.Elements))
	return f.leftOff(device.Device, device.exact)
}

// leftOff looks among the values that a device does not give back, which also
// has those that were only respelled or are not of their type.
func (f feature) leftOff(device resourcev1.Device, values map[string]string) []LeftOff {
	full := len(device.Attributes)+len(device.Capacity) >= room-1
	var leftOff []LeftOff
	for _, element := range slices.Sorted(maps.Keys(values)) {
		name := resourcev1.QualifiedName(AttributeName(element))
		_, isAttribute := device.Attributes[name]
		_, isCapacity := device.Capacity[name]
		if omitted := slices.Contains(f.omit, element); !isAttribute && !isCapacity && (omitted || full) {
			leftOff = append(leftOff, LeftOff{f.Name, element, omitted})
		}
	}
	return leftOff
}
