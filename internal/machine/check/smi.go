package check

import (
	"slices"
	"strings"

	"github.com/nodeslice/nodeslice/internal/host/nvidia/smi"
	"github.com/nodeslice/nodeslice/internal/schema"
)

const whySMIError = "nvidia-smi gives errors in place of the GPU's values"

// nvidiaGPUs returns NVIDIA's GPUs on the PCI bus.
func (m *machine) nvidiaGPUs() []schema.Device {
	return slices.DeleteFunc(schema.Devices(m.Features, schema.Accelerator), func(d schema.Device) bool {
		return d.Elements[schema.ElemVendor] != schema.VendorNVIDIA || d.Kind() != "gpu"
	})
}

// checkSMI reports what nvidia-smi says is wrong with a GPU.
func checkSMI(r *Report, m *machine) {
	checks := []string{schema.CheckGPUECC, schema.CheckGPURemapFailed, schema.CheckGPURemapPending, schema.CheckGPUFabric, schema.CheckGPURecovery}
	gpus := m.nvidiaGPUs()
	_, listed := m.Features.Instances[schema.Accelerator]
	switch {
	case m.SMI == nil && len(gpus) > 0:
		r.skip("nvidia-smi was not asked; see --nvidia-smi", checks...)
	case m.SMI == nil:
	case m.SMI.Unavailable != "":
		r.hold("", m.SMI.Unavailable, checks...)
	case !listed:
		r.hold("", "the accelerators could not be listed", checks...)
	default:
		for _, d := range gpus {
			switch gpu, ok := m.SMI.GPU(d); {
			case slices.Contains(m.SMI.Lost, d.PCIAddress()):
				r.add(aboutDevice(d, schema.CheckGPURecovery, schema.Failed, "%s does not answer nvidia-smi, and needs a reboot."))
				r.hold(d.PCIAddress(), "", schema.CheckGPUECC, schema.CheckGPURemapFailed, schema.CheckGPURemapPending, schema.CheckGPUFabric)
			case ok:
				checkSMIMemory(r, d, gpu)
				checkFabric(r, d, gpu)
				checkRecoveryAction(r, d, gpu)
			default:
				r.hold(d.PCIAddress(), "nvidia-smi does not list the GPU", checks...)
			}
		}
	}
}

func checkSMIMemory(r *Report, d schema.Device, gpu smi.GPU) {
	if gpu.MemoryUnread {
		r.hold(d.PCIAddress(), whySMIError, schema.CheckGPUECC, schema.CheckGPURemapFailed, schema.CheckGPURemapPending)
	}
	if !gpu.MemoryUnread || gpu.Uncorrectable > 0 {
		r.count(Total{
			Finding: aboutDevice(d, schema.CheckGPUECC, schema.Failed, "%s has had an uncorrectable ECC error since its driver was loaded."),
			Count:   gpu.Uncorrectable, WhenNew: schema.Failed,
		})
	}
	switch {
	case gpu.RemapFailed:
		r.add(aboutDevice(d, schema.CheckGPURemapFailed, schema.Failed, "%s could not remap a bad row of its memory."))
	case gpu.Unrepairable:
		r.add(aboutDevice(d, schema.CheckGPURemapFailed, schema.Failed, "%s has memory errors that it cannot repair."))
	}
	if gpu.RepairPending {
		r.add(aboutDevice(d, schema.CheckGPURemapPending, schema.Degraded, "%s has bad memory that is remapped only at its next reset."))
	}
}

// checkFabric is for GPUs on NVSwitches, which run no CUDA program until they have
// joined the fabric. In MIG mode a GPU does without NVLink.
func checkFabric(r *Report, d schema.Device, gpu smi.GPU) {
	add := func(severity schema.Severity, format string, args ...any) {
		r.add(aboutDevice(d, schema.CheckGPUFabric, severity, format, args...))
	}
	switch fabric := gpu.Fabric; {
	case fabric.Unread:
		r.hold(d.PCIAddress(), whySMIError, schema.CheckGPUFabric)
	case fabric.State == "", gpu.MIGEnabled:
	case strings.EqualFold(fabric.State, "Not Started"):
		add(schema.Failed, "%s has not started to join the NVLink fabric.")
	case strings.EqualFold(fabric.State, "In Progress"): // as it is for a while after each boot
		add(schema.Degraded, "%s has not finished joining the NVLink fabric.")
	case fabric.Status != "" && !strings.EqualFold(fabric.Status, "Success"):
		add(schema.Failed, "%s could not join the NVLink fabric: %s.", fabric.Status)
	case fabric.Unhealthy:
		add(schema.Failed, "The NVLink fabric of %s is unhealthy.")
	case fabric.Reduced:
		add(schema.Degraded, "The NVLink fabric of %s has lost bandwidth or routes.")
	}
}

func checkRecoveryAction(r *Report, d schema.Device, gpu smi.GPU) {
	if gpu.RecoveryUnread {
		r.hold(d.PCIAddress(), whySMIError, schema.CheckGPURecovery)
	}
	action := gpu.RecoveryAction
	if action == "" {
		return
	}
	// The others, such as "Drain P2P", leave the GPU usable by itself.
	severity := schema.Degraded
	if words := strings.ToLower(action); strings.Contains(words, "reset") || strings.Contains(words, "reboot") {
		severity = schema.Failed
	}
	r.add(aboutDevice(d, schema.CheckGPURecovery, severity, "The driver of %s asks for the recovery action %q.", action))
}
