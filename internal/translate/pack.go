package translate

import (
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/nodeslice/nodeslice/internal/schema"
	"github.com/nodeslice/nodeslice/internal/translate/sliceapi"
)

const (
	// maxDevices is the limit for a slice with taints. Using it always means that
	// a failing device never moves others to another slice.
	maxDevices = resourcev1.ResourceSliceMaxDevicesWithAdvancedFeatures
	// maxDeviceBytes, with maxPartBytes, keeps a slice small enough for kubectl
	// apply, which copies it into an annotation of at most 256 KiB.
	maxDeviceBytes = 96 << 10
)

// pack spreads devices and the parts of their record over as few slices as hold
// them. There is always one, which says that the driver is there.
func (t *Translator) pack(node string, devices []Device, r record) []resourcev1.ResourceSlice {
	var groups [][]resourcev1.Device
	size := 0
	for _, d := range devices {
		last := len(groups) - 1
		if size += approximateBytes(d.Device); last < 0 || len(groups[last]) == maxDevices || size > maxDeviceBytes {
			groups, last, size = append(groups, nil), last+1, approximateBytes(d.Device)
		}
		groups[last] = append(groups[last], d.Device)
	}

	parts := r.parts()
	pool := make([]resourcev1.ResourceSlice, max(len(groups), len(parts)))
	for i := range pool {
		slice := &pool[i]
		slice.APIVersion, slice.Kind = resourcev1.SchemeGroupVersion.String(), sliceapi.Kind
		slice.Name = t.SliceName(node, i)
		slice.Labels = map[string]string{schema.ManagedByLabel: schema.ManagedBy}
		slice.Spec = resourcev1.ResourceSliceSpec{
			Driver:   t.driver,
			NodeName: &node,
			Pool:     resourcev1.ResourcePool{Name: node, Generation: 1, ResourceSliceCount: int64(len(pool))},
		}
		if i < len(groups) {
			slice.Spec.Devices = groups[i]
		}
		if i < len(parts) {
			slice.Annotations = parts[i]
		}
	}
	return pool
}

// approximateBytes is about the size of a device's JSON, without its taints.
func approximateBytes(d resourcev1.Device) int {
	const perValue, perCapacity = 24, 96
	size := len(d.Name) + len(d.Capacity)*perCapacity
	for name, attribute := range d.Attributes {
		size += len(name) + perValue
		if attribute.StringValue != nil {
			size += len(*attribute.StringValue)
		}
	}
	return size
}
