package schema

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"
)

// Device is one instance of a feature, or a whole attribute or flag set.
//
// It answers three questions that are easy to confuse. Identity says which entry
// of its feature it is. HealthKey says whose health it shares. PCIFunction says
// which PCI function is in use while the device is.
type Device struct {
	Feature  string
	Elements map[string]string
}

// Devices returns the instances of the named features, in that order. They share
// their elements with the argument.
func Devices(features nfd.Features, names ...string) []Device {
	var devices []Device
	for _, name := range names {
		for _, instance := range features.Instances[name].Elements {
			devices = append(devices, Device{name, instance.Attributes})
		}
	}
	return devices
}

// Kind returns an accelerator's own kind, such as "gpu". For any other device it
// is the feature's name without "hw.".
func (d Device) Kind() string {
	if kind := d.Elements[ElemKind]; d.Feature == Accelerator && kind != "" {
		return kind
	}
	return strings.TrimPrefix(d.Feature, Domain+".")
}

// Identity returns the values that tell the device from the others of its feature,
// also after a reboot. It is nil if the declaration names none that the device has.
func (d Device) Identity(declared Feature) []string {
	for _, names := range declared.Identity {
		if d.Elements[names[0]] == "" {
			continue
		}
		var values []string
		for _, name := range names {
			if value := d.Elements[name]; value != "" {
				values = append(values, value)
			}
		}
		return values
	}
	return nil
}

// Label names the device for a person. It is empty if the device has no name,
// address, number or ids.
func (d Device) Label() string {
	return cmp.Or(d.Elements[ElemName], d.PCIAddress(), d.Elements[ElemID], d.Elements[ElemLocator], d.PCIIDs())
}

// PCIAddress returns the address of a device that is itself a PCI function.
func (d Device) PCIAddress() string { return d.Elements[ElemAddress] }

// PCIFunction returns the address of the PCI function through which the device is
// used: its own, a disk's controller, or a partition's card.
func (d Device) PCIFunction() string {
	switch d.Feature {
	case Disk:
		return d.Elements[ElemController]
	case Partition:
		return d.Parent()
	}
	return d.PCIAddress()
}

// Parent returns the PCI address of the device that a VF or a partition is a part
// of. It is empty for any other device.
func (d Device) Parent() string {
	if d.Feature == VF || d.Feature == Partition {
		return d.Elements[ElemParent]
	}
	return ""
}

// DeviceNodes returns the files in /dev through which the device is used.
func (d Device) DeviceNodes() []string {
	return strings.FieldsFunc(d.Elements[ElemDeviceNodes], func(r rune) bool { return r == ',' })
}

// SharedByDesign reports whether the device only describes and aligns, so that any
// number of claims can hold it.
func (d Device) SharedByDesign() bool {
	return d.Feature == CPU || d.Feature == Memory || d.Feature == NUMA
}

// PCIIDs returns "vendor:device", or "" if either id is unknown.
func (d Device) PCIIDs() string {
	if d.Elements[ElemVendor] == "" || d.Elements[ElemDevice] == "" {
		return ""
	}
	return d.Elements[ElemVendor] + ":" + d.Elements[ElemDevice]
}

// Model returns the product's name, or "".
func (d Device) Model() string {
	return cmp.Or(d.Elements[ElemModel], d.Elements[ElemDeviceName])
}

// Int returns an element's number, or -1 if it is missing or no number.
func (d Device) Int(element string) int64 {
	n, err := strconv.ParseInt(d.Elements[element], 10, 64)
	if err != nil {
		return -1
	}
	return n
}

// Health returns the device's health, or "" if it has none.
func (d Device) Health() string { return d.Elements[ElemHealth] }

// HealthReason says why the device is not ok.
func (d Device) HealthReason() string { return d.Elements[ElemHealthReason] }

// SetHealth changes the device's elements. An empty reason is left out.
func (d Device) SetHealth(health, reason string) {
	d.Elements[ElemHealth] = health
	delete(d.Elements, ElemHealthReason)
	if reason != "" {
		d.Elements[ElemHealthReason] = reason
	}
}

// HealthKey names the hardware whose health the device has: a PCI function, or an
// accelerator on another bus. It is empty where health is not followed. The
// agent's state and metrics hold these strings, so they must not change.
func (d Device) HealthKey() string {
	switch d.Feature {
	case Accelerator:
		return cmp.Or(d.PCIAddress(), d.Elements[ElemName])
	case VF, Partition:
		return d.Parent()
	case Disk:
		// Any other controller serves many disks, and says nothing of each.
		if d.Elements["bus"] == "nvme" {
			return d.PCIFunction()
		}
	case NIC, PCI:
		// VFs come and go by design, and fail with their parent.
		if d.Elements[ElemPhysFn] == "" {
			return d.PCIAddress()
		}
	}
	return ""
}

// FunctionFeatures lists the features whose devices use a PCI function. Where
// several describe one function, the earlier one says best what it is for.
func FunctionFeatures() []string {
	return []string{Accelerator, NIC, VF, Disk, PCI}
}

// AcceleratorKinds lists the values of hw.accelerator's element "kind".
func AcceleratorKinds() []string {
	return []string{"gpu", "npu", "fpga", "crypto", "dsa", "iaa", "coprocessor"}
}

// Kinds lists the kinds of device that can be enabled for claims.
func Kinds() []string {
	return append(AcceleratorKinds(), "nic", "numa", "cpu", "memory", "disk", "pci", "vf", "partition")
}

// PartKinds lists those of the Kinds whose devices have a Parent. Each is also the
// name of its source, which runs only on request.
func PartKinds() []string {
	return []string{"vf", "partition"}
}

// FeatureOf returns the feature that has the devices of one of the Kinds.
func FeatureOf(kind string) string {
	if slices.Contains(AcceleratorKinds(), kind) {
		return Accelerator
	}
	return Domain + "." + kind
}
