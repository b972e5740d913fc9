package translate

import (
	"slices"

	"github.com/nodeslice/nodeslice/internal/input/config"
	"github.com/nodeslice/nodeslice/internal/schema"
)

// offered keeps the devices that the offer selects. Without an offer, that is all
// of them.
func (t *Translator) offered(devices []Device) []Device {
	if t.mapping.Offer == nil {
		return devices
	}
	return oncePerFunction(slices.DeleteFunc(devices, func(d Device) bool {
		selected := slices.ContainsFunc(t.mapping.Offer, func(s config.Selector) bool { return selects(s, d) })
		return !selected || d.Shape == schema.Instances && t.neverOffers(d.Feature)
	}))
}

// neverOffers reports whether an offer passes over an instance feature even if it
// selects it. Findings are no devices, and another driver's devices are not ours
// to hand out.
func (t *Translator) neverOffers(feature string) bool {
	return t.mapping.Offer != nil && (feature == schema.FindingFeature || IsForeign(feature))
}

// offersFeature reports whether the offer selects from a feature.
func (t *Translator) offersFeature(name string) bool {
	return t.mapping.Offer == nil || config.Offers(t.mapping.Offer, name)
}

// oncePerFunction keeps one device for each PCI function, since two devices for
// one card could go to two pods.
func oncePerFunction(devices []Device) []Device {
	offeredAs := map[string]string{} // the feature, by address
	for _, feature := range schema.FunctionFeatures() {
		devices = slices.DeleteFunc(devices, func(d Device) bool {
			address := d.Hardware().PCIFunction()
			if d.Feature != feature || d.Shape != schema.Instances || address == "" {
				return false
			}
			if offeredAs[address] == "" {
				offeredAs[address] = feature
				return false
			}
			// Disks on one controller are different things.
			return offeredAs[address] != schema.Disk || feature != schema.Disk
		})
	}
	return devices
}

// isFunction reports whether the device is a PCI function that nodeslice probed.
func (d Device) isFunction() bool {
	return d.Shape == schema.Instances && slices.Contains(schema.FunctionFeatures(), d.Feature) && d.Hardware().PCIAddress() != ""
}
