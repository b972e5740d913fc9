package schema

import (
	"slices"
	"testing"
)

// An element that is not listed as late could push a released one off a full device.
func TestNewElementsAreListedAsLate(t *testing.T) {
	released := map[string]int{Accelerator: 45, NIC: 28, PCI: 22}
	for name, want := range released {
		feature, _ := Hardware().Feature(name, Instances)
		late := Device{Feature: name}.LateElements()
		early := slices.DeleteFunc(feature.Elements, func(e Element) bool { return slices.Contains(late, e.Name) })
		if len(early) != want {
			t.Errorf("%s has %d elements that are not late, want the %d released ones: add the new one to LateElements", name, len(early), want)
		}
	}
}
