// Package diff compares the hardware of machines.
package diff

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/schema"
)

// key names a thing that two machines may both have: a whole feature, or one instance.
type key struct {
	feature string
	shape   schema.Shape
	// device is an instance's identity, and is "" for the feature itself.
	device string
	// repeat tells apart instances with the same identity.
	repeat int
}

// machine holds the elements of each feature and instance.
type machine map[key]map[string]string

// labelsFeature stands for a NodeFeature's labels.
const labelsFeature = "labels"

func (c *Comparison) newMachine(spec nfd.NodeFeatureSpec) machine {
	m := machine{}
	for name, set := range spec.Features.Flags {
		flags := map[string]string{}
		for flag := range set.Elements {
			flags[flag] = "true"
		}
		m[key{feature: name, shape: schema.Flags}] = flags
	}
	for name, set := range spec.Features.Attributes {
		m[key{feature: name, shape: schema.Attributes}] = set.Elements
	}
	for name, set := range spec.Features.Instances {
		m[key{feature: name, shape: schema.Instances}] = nil
		declared, _ := c.table.Feature(name, schema.Instances)
		repeats := map[string]int{}
		for _, instance := range set.Elements {
			device := identity(declared, schema.Device{Feature: name, Elements: instance.Attributes})
			m[key{name, schema.Instances, device, repeats[device]}] = instance.Attributes
			repeats[device]++
		}
	}
	if c.exact {
		m[key{feature: labelsFeature, shape: schema.Attributes}] = spec.Labels
		return m
	}
	// Where nodeslice has probed, nfd-worker's features add nothing about the hardware.
	probed := slices.ContainsFunc(slices.Collect(maps.Keys(m)), func(k key) bool { return schema.Own(k.feature) })
	// The summary and the findings follow from the rest, and the other two are no hardware.
	leftOut := []string{schema.Summary, schema.FindingFeature, "system.name", "network.virtual"}
	maps.DeleteFunc(m, func(k key, _ map[string]string) bool {
		return probed && !schema.Own(k.feature) || slices.Contains(leftOut, k.feature)
	})
	return m
}

// identity spells a device's identity. A device without one is all its elements.
func identity(declared schema.Feature, d schema.Device) string {
	if values := d.Identity(declared); values != nil {
		return strings.Join(values, "/")
	}
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(d.Elements)) {
		pairs = append(pairs, name+"="+d.Elements[name])
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}

// ignored reports whether an element differs between machines of the same make.
func (c *Comparison) ignored(k key, element string) bool {
	scope := c.table.Scope(k.feature, k.shape, element)
	return !c.exact && (scope == schema.PerUnit || scope == schema.PerHost)
}

// newlyKnown reports whether the first release did not read an element. That it has
// come then says that nodeslice was upgraded, and nothing of the hardware.
func (c *Comparison) newlyKnown(k key, element string, elements map[string]string) bool {
	later := schema.Device{Feature: k.feature, Elements: elements}.LateElements()
	switch {
	case k.feature == schema.Memory:
		later = []string{"dimms", "dimm_slots", "installed_bytes"}
	case k.feature == schema.System:
		later = []string{"virtual"}
	case k.feature == schema.Disk && elements[schema.ElemHealth] == schema.HealthOK:
		later = append(later, schema.ElemHealth)
	}
	return !c.exact && slices.Contains(later, element)
}

// approximate reports whether an element is memory that the kernel counts after
// taking its own share, which varies from boot to boot.
func (c *Comparison) approximate(k key, element string) bool {
	return !c.exact && (k.feature == schema.Memory && element == "total_bytes" || k.feature == schema.NUMA && element == "memory_bytes")
}

// near is true within half a percent, which is less than any one DIMM.
func near(a, b string) bool {
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	return errX == nil && errY == nil && max(x, y)-min(x, y) <= max(x, y)/200
}
