package schema

import "slices"

// VendorNVIDIA is NVIDIA's PCI vendor id.
const VendorNVIDIA = "10de"

// LateElements lists, most important first, the elements that the first release
// did not put on such a device. A DRA device has room for 32 attributes, and a
// selector that reads a missing one aborts the allocation, so these only take the
// room that the others leave. Add a new element at the end of its list.
func (d Device) LateElements() []string {
	switch d.Feature {
	case Accelerator:
		late := []string{"nominal_memory_bytes", "compute_capability"}
		if d.Elements[ElemVendor] == VendorNVIDIA { // other vendors' cards always had these
			late = append(late, "architecture", "memory_bytes")
		}
		return append(late, "fabric_clique", "mig_enabled", "cpus", "slot", "pcie_inner_switch")
	case NIC:
		return []string{"port_state", "driver_version", "slot", "pcie_inner_switch"}
	case Disk:
		return []string{"slot", "pcie_inner_switch"}
	case PCI:
		return []string{ElemDeviceNodes, "slot", "pcie_inner_switch"}
	}
	return nil
}

// Fullest returns examples of the feature's devices with the most elements, by
// which to tell, with no machine at hand, what may not fit on a DRA device.
func (f Feature) Fullest() []Device {
	example := func(lacks ...string) Device {
		d := Device{f.Name, map[string]string{}}
		for _, e := range f.Elements {
			if !slices.Contains(lacks, e.Name) {
				d.Elements[e.Name] = e.Example
			}
		}
		return d
	}
	if f.Name != Accelerator {
		return []Device{example()}
	}
	neither := []string{"name", "vgpu", "memory_numa_node", "module_id", "tiles", "max_frequency_mhz", "afu_id", "services", "state", "work_queues"}
	onlyAMD := []string{"compute_units", "partitions", "compute_partition", "memory_partition", "xgmi_hive", "serial"}
	onlyNVIDIA := []string{"mig_instances", "mig_enabled", "nominal_memory_bytes", "compute_capability", "fabric_clique"}
	h100, mi300 := example(slices.Concat(neither, onlyAMD)...), example(slices.Concat(neither, onlyNVIDIA)...)
	h100.Elements[ElemVendor], mi300.Elements[ElemVendor] = VendorNVIDIA, "1002"
	return []Device{h100, mi300}
}
