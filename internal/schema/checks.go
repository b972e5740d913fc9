package schema

import "slices"

// The names of checks. Each is also the "health_reason" of the devices that its
// findings concern.
const (
	CheckGone         = "gone"
	CheckUnresponsive = "unresponsive"
	CheckNoAnswer     = "no-answer"
	CheckAERFatal     = "aer-fatal"
	CheckAERNonFatal  = "aer-nonfatal"
	CheckRAS          = "ras-uncorrectable"

	CheckLinkNarrow = "link-narrow"
	CheckLinkSlow   = "link-slow"
	CheckLinkCapped = "link-capped"

	CheckDisabled      = "disabled"
	CheckMalfunction   = "malfunction"
	CheckNeedsReset    = "needs-reset"
	CheckInReset       = "in-reset"
	CheckExcluded      = "excluded"
	CheckHalted        = "halted"
	CheckSurvivability = "survivability-mode"

	CheckGPUECC          = "gpu-ecc"
	CheckGPURemapFailed  = "gpu-remap-failed"
	CheckGPURemapPending = "gpu-remap-pending"
	CheckGPUFabric       = "gpu-fabric"
	CheckGPURecovery     = "gpu-recovery"
	CheckXid             = "xid"
	CheckSXid            = "sxid"

	CheckPortDown     = "port-down"
	CheckPortInactive = "port-inactive"
	CheckPortSlow     = "port-slow"
	CheckPortFlapping = "port-flapping"
	CheckNVMeState    = "nvme-state"

	CheckMemoryUncorrectable = "memory-uncorrectable"
	CheckMemoryCorrected     = "memory-corrected"
	CheckMemoryUneven        = "memory-uneven"
	CheckOddDIMM             = "odd-dimm"
	CheckThrottling          = "thermal-throttling"

	CheckNoDriver    = "no-driver"
	CheckOddFirmware = "odd-firmware"
	CheckIOMMUOff    = "iommu-off"

	CheckMissingAccelerator = "missing-accelerator"
	CheckMissingNIC         = "missing-nic"
	CheckMissingDisk        = "missing-disk"
	CheckSpec               = "spec"
	CheckUnlikeRest         = "unlike-rest"
)

// Check describes one check to its users.
type Check struct {
	Name string
	// Worst is the highest severity that its findings can have.
	Worst Severity
	// Reads says what it looks at, and NextStep what to do about a finding.
	Reads, NextStep string
}

// Checks lists every check. The reference in the docs is made from it.
func Checks() []Check {
	const (
		reseat = "Reseat the card, its riser and its cables."
		reload = "Read the kernel's log, then reset the device or reboot. Replace it if that does not help."
		lost   = "Check its power and seating. If it was taken out on purpose, run `nodeslice health clear` or change the spec."
	)
	return []Check{
		{CheckGone, Failed, "A device that the agent knew has left `/sys/bus/pci/devices`, or its own bus", "Read the kernel's log, and check the card's power and seating."},
		{CheckUnresponsive, Failed, "A function's `config` starts with nothing but ones", "Power-cycle the machine, and check the card's power, cooling and seating."},
		{CheckNoAnswer, Degraded, "A read of one of a device's files hangs, or its source has given the agent nothing since a reboot", reload},
		{CheckAERFatal, Failed, "`aer_dev_fatal` of a function or of a port above it, and the root port's `aer_rootport_total_err_fatal`", "Find the error in the kernel's log. If it comes again, reseat or replace the card."},
		{CheckRAS, Failed, "`ue` in amdgpu's `ras/*_err_count` and `ras/aca_*`", "Reset the GPU, which retires the bad pages. Replace it if errors come again."},
		{CheckAERNonFatal, Failed, "`aer_dev_nonfatal`", "Find the error in the kernel's log. A few during a boot are common."},
		{CheckLinkNarrow, Degraded, "`current_link_width` against what both ends can do, at each hop up to the root port", reseat},
		{CheckLinkSlow, Degraded, "`current_link_speed` in the same way, but for a GPU's own link", reseat + " Look for a speed limit in the firmware's settings."},
		{CheckLinkCapped, Note, "What a port can do, against the ports of like devices and against the card", "Compare the slot and its firmware settings with the others."},
		{CheckDisabled, Failed, "A Habana device's `status`", reload},
		{CheckMalfunction, Failed, "A Habana device's `status`", reload},
		{CheckNeedsReset, Failed, "A Habana device's `status`", reload},
		{CheckInReset, Degraded, "A Habana device's `status`", "Wait for the reset to end. Read the kernel's log if it does not."},
		{CheckExcluded, Failed, "`GPU Excluded` in NVIDIA's `information`", "Take the GPU out of the driver's `NVreg_ExcludedGpus`, or replace it."},
		{CheckHalted, Failed, "The `state` of an Intel DSA or IAA", reload},
		{CheckSurvivability, Failed, "xe's `survivability_mode`", "Flash the card's firmware."},
		{CheckGPUECC, Failed, "nvidia-smi's volatile counts of uncorrectable ECC errors", "Drain and reset the GPU. Replace it if errors come again."},
		{CheckGPURemapFailed, Failed, "nvidia-smi's `remapped_row_failure`, `unrepairable_memory` and `sram_threshold_exceeded`", "Run NVIDIA's field diagnostics, and replace the GPU."},
		{CheckGPURemapPending, Degraded, "nvidia-smi's `remapped_row_pending`, and pending repairs of pages, channels and TPCs", "Drain and reset the GPU."},
		{CheckGPUFabric, Failed, "The state, status and health of nvidia-smi's `fabric`, but not in MIG mode", "Check that the fabric manager runs and has the driver's version, and read its log."},
		{CheckGPURecovery, Failed, "nvidia-smi's `gpu_recovery_action`, or an older driver's `gpu_reset_status`", "Drain the GPU, and do what the action says."},
		{CheckXid, Failed, "Xids in the kernel's log, by NVIDIA's catalog", "After a failure, reset the GPU and run `nodeslice health clear`, or reboot. For a note, look at the application."},
		{CheckSXid, Failed, "NVSwitches' SXids in the kernel's log", "After a fatal one, reset all GPUs and NVSwitches and run `nodeslice health clear`, or reboot."},
		{CheckPortDown, Failed, "An RDMA port's `state`, against like ports and against what the agent saw before", "Check the cable, the transceivers and the switch's port."},
		{CheckPortInactive, Degraded, "An InfiniBand port has a link but is not `ACTIVE`", "Check that a subnet manager runs and reaches the port."},
		{CheckPortSlow, Degraded, "An RDMA port's `rate`, against like ports", "Reseat or replace the cable, and compare the switch's port with the others."},
		{CheckPortFlapping, Degraded, "An InfiniBand port's `link_downed`, against like ports", "Clean or replace the cable and the transceivers."},
		{CheckNVMeState, Failed, "An NVMe controller's `state`", "Read the kernel's log and `nvme smart-log`. Replace the drive if it stays so."},
		{CheckMemoryUncorrectable, Failed, "EDAC's `ue_count` of each DIMM and controller", "Replace the DIMM."},
		{CheckMemoryCorrected, Note, "EDAC's `ce_count`, from 1,000 errors on", "Plan to replace the DIMM."},
		{CheckMemoryUneven, Note, "The memory of each socket and NUMA node", "Look in the BMC's log for a DIMM that was switched off, and check how the slots are filled."},
		{CheckOddDIMM, Note, "The size and speed of each DIMM, against most others of its type", "Replace the DIMM with one like the others, or look in the BMC's log for why it was slowed down."},
		{CheckThrottling, Note, "Each socket's `package_throttle_count`, from 10 times on", "Check the fans, the heat sinks and the temperature of the air."},
		{CheckNoDriver, Degraded, "The driver of an accelerator, NIC or NVMe drive, against like devices", "Install the driver, or read in the kernel's log why it did not bind."},
		{CheckOddFirmware, Note, "A device's firmware version, against like devices", "Bring the devices to one version."},
		{CheckIOMMUOff, Note, "VFs are enabled and the IOMMU is not", "Turn the IOMMU on, if VFs are to be passed to a VM or to DPDK."},
		{CheckMissingAccelerator, Failed, "The accelerators, against the spec and against those that the agent saw before", lost},
		{CheckMissingNIC, Failed, "The NICs, in the same way", lost},
		{CheckMissingDisk, Failed, "The disks, in the same way; the agent remembers NVMe drives", lost},
		{CheckSpec, Failed, "Processors, memory, links, port rates and firmware, against the spec", "Bring the machine in line with the spec, or change the spec."},
		{CheckUnlikeRest, Degraded, "What a machine has, against most machines of its model in the same `check`", "Compare it with another machine, using `nodeslice diff`."},
	}
}

// CheckNamed looks a check up. A saved finding may be of a later release's check.
func CheckNamed(name string) (Check, bool) {
	checks := Checks()
	if i := slices.IndexFunc(checks, func(c Check) bool { return c.Name == name }); i >= 0 {
		return checks[i], true
	}
	return Check{}, false
}

// CheckNames lists the checks whose findings can be at least so severe.
func CheckNames(least Severity) []string {
	var names []string
	for _, c := range Checks() {
		if c.Worst.Rank() >= least.Rank() {
			names = append(names, c.Name)
		}
	}
	return names
}

// EvictedByAll lists the reasons that "noExecute: [all]" stands for. It must never
// grow, or an upgrade would start to evict pods for reasons that nobody chose.
func EvictedByAll() []string {
	return []string{
		CheckGone, CheckUnresponsive, CheckAERFatal, CheckAERNonFatal, CheckRAS,
		CheckDisabled, CheckMalfunction, CheckNeedsReset, CheckExcluded, CheckHalted, CheckSurvivability,
	}
}
