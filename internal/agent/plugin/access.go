package plugin

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/nodeslice/nodeslice/internal/schema"
)

// checkAccess says why a container cannot be given the device's nodes. The kubelet
// tries again, so the pod starts once that is over.
func checkAccess(d Device, admin bool) error {
	if d.Stale || d.Missing {
		return fmt.Errorf("device %s cannot be read at the moment, so its device nodes are not known", d.Name)
	}
	for _, node := range d.Hardware().DeviceNodes() {
		if !strings.HasPrefix(node, "/dev/") || path.Clean(node) != node {
			return fmt.Errorf("device %s has the device node %q, which is not under /dev", d.Name, node)
		}
	}
	switch driver := d.Elements[schema.ElemDriver]; {
	case !isAccelerator(d) || hasOwnNode(d):
		return nil
	case driver == "":
		return fmt.Errorf("device %s has no device node, because no kernel driver is bound to it", d.Name)
	case admin: // the nodes that it has, such as /dev/kfd, may be of use to a monitor
		return nil
	default:
		return fmt.Errorf("the device node of %s is unknown, since the kernel driver %s does not say which one it is: "+
			"use the vendor's DRA driver or device plugin, or take %s out of claims.deviceAccess", d.Name, driver, d.Kind)
	}
}

// isAccelerator reports whether the device is an accelerator or a part of one. A
// NIC can be used without a device node, but these cannot.
func isAccelerator(d Device) bool {
	return d.Feature == schema.Accelerator || d.Feature == schema.Partition ||
		d.Feature == schema.VF && slices.Contains(schema.AcceleratorKinds(), d.Elements[schema.ElemParentKind])
}

// hasOwnNode reports whether one of the device's nodes leads to this very device.
func hasOwnNode(d Device) bool {
	return slices.ContainsFunc(d.Hardware().DeviceNodes(), func(node string) bool {
		if d.Elements[schema.ElemDriver] == "nvidia" { // its DRM nodes are of no use without /dev/nvidiaN
			return strings.TrimRight(node, "0123456789") == "/dev/nvidia"
		}
		return node != "/dev/kfd" // all AMD GPUs have that one
	})
}

// vfioGroup returns the node of the IOMMU group among a device's nodes, or "".
func vfioGroup(nodes []string) string {
	for _, node := range nodes {
		if path.Dir(node) == "/dev/vfio" && node != "/dev/vfio/vfio" {
			return node
		}
	}
	return ""
}
