package schema

import (
	"slices"
	"strings"
)

// Domain holds all of nodeslice's own features.
const Domain = "hw"

// nodeslice's features.
const (
	CPU         = "hw.cpu"
	ISA         = "hw.isa"
	Cache       = "hw.cache"
	Memory      = "hw.memory"
	NUMA        = "hw.numa"
	PCI         = "hw.pci"
	Accelerator = "hw.accelerator"
	NIC         = "hw.nic"
	Disk        = "hw.disk"
	System      = "hw.system"
	Summary     = "hw.summary"
)

// LabelPrefix starts every label that nodeslice requests.
const LabelPrefix = "feature.node.kubernetes.io/hw-"

// The standard DRA attributes, which let a claim align devices of different drivers.
const (
	StandardPCIBusID = "resource.kubernetes.io/pciBusID"
	StandardPCIeRoot = "resource.kubernetes.io/pcieRoot"
	StandardNUMANode = "resource.kubernetes.io/numaNode"
)

// The values of the element "health".
const (
	HealthOK       = "ok"
	HealthDegraded = "degraded"
	HealthFailed   = "failed"
)

// ReasonLinkNarrow is the "health_reason" of a device whose PCIe link uses fewer
// lanes than both of its ends have.
const ReasonLinkNarrow = "link-narrow"

// Own reports whether a feature is in nodeslice's domain.
func Own(feature string) bool {
	return strings.HasPrefix(feature, Domain+".")
}

// AcceleratorKinds lists the values of hw.accelerator's element "kind".
func AcceleratorKinds() []string {
	return []string{"gpu", "npu", "fpga", "crypto", "dsa", "iaa", "coprocessor"}
}

// Kinds lists the kinds of device that can be enabled for claims.
func Kinds() []string {
	return append(AcceleratorKinds(), "nic", "numa", "cpu", "memory", "disk", "pci")
}

// Kind returns the kind of the device that stands for a feature or one of its
// instances: an accelerator's own kind, else the feature's name without "hw.".
func Kind(feature string, elements map[string]string) string {
	if kind := elements["kind"]; feature == Accelerator && kind != "" {
		return kind
	}
	return strings.TrimPrefix(feature, Domain+".")
}

// FeatureOf returns the feature that has the devices of one of the Kinds.
func FeatureOf(kind string) string {
	if slices.Contains(AcceleratorKinds(), kind) {
		return Accelerator
	}
	return Domain + "." + kind
}
