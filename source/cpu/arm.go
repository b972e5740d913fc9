package cpu

import (
	"slices"
	"strings"

	"github.com/nodeslice/nodeslice/internal/host/sysfs"
	"github.com/nodeslice/nodeslice/source"
)

// identifyArm names the cores by the fields of their MIDR register, as
// proc/cpuinfo has no model name there.
func identifyArm(e source.Elements, info *source.CPUTopology) (arch string, flags []string) {
	e.Set("vendor", armVendors()[sysfs.ParseHex(info.Field("CPU implementer"))])
	e.Int("family", sysfs.ParseInt(info.Field("CPU architecture")))
	e.Int("model", sysfs.ParseHex(info.Field("CPU part")))
	e.Int("stepping", sysfs.ParseInt(info.Field("CPU revision")))

	parts := armParts()
	var names []string
	for block := range strings.SplitSeq(info.Info, "\n\n") {
		fields := sysfs.Fields(block, ":")
		name := parts[sysfs.ParseHex(fields["CPU implementer"])<<12|sysfs.ParseHex(fields["CPU part"])]
		if name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	e.Text("model_name", info.Field("model name"))
	e.Set("model_name", strings.Join(names, " + "))

	flags = strings.Fields(info.Field("Features"))
	if slices.Contains(flags, "asimd") {
		return "arm64", flags
	} else if slices.Contains(flags, "thumb") {
		return "arm", flags
	}
	return "", flags
}

// The ids are those of the kernel's arch/arm64/include/asm/cputype.h.
func armVendors() map[int64]string {
	return map[int64]string{
		0x41: "ARM", 0x42: "Broadcom", 0x43: "Cavium", 0x46: "Fujitsu", 0x48: "HiSilicon", 0x4e: "NVIDIA",
		0x50: "APM", 0x51: "Qualcomm", 0x61: "Apple", 0x6d: "Microsoft", 0xc0: "Ampere",
	}
}

// armParts is keyed by the implementer, followed by the part's three digits.
func armParts() map[int64]string {
	return map[int64]string{
		0x41d03: "Cortex-A53", 0x41d04: "Cortex-A35", 0x41d05: "Cortex-A55", 0x41d07: "Cortex-A57",
		0x41d08: "Cortex-A72", 0x41d09: "Cortex-A73", 0x41d0a: "Cortex-A75", 0x41d0b: "Cortex-A76",
		0x41d0c: "Neoverse-N1", 0x41d0d: "Cortex-A77", 0x41d40: "Neoverse-V1", 0x41d41: "Cortex-A78",
		0x41d42: "Cortex-A78AE", 0x41d44: "Cortex-X1", 0x41d46: "Cortex-A510", 0x41d47: "Cortex-A710",
		0x41d48: "Cortex-X2", 0x41d49: "Neoverse-N2", 0x41d4b: "Cortex-A78C", 0x41d4d: "Cortex-A715",
		0x41d4e: "Cortex-X3", 0x41d4f: "Neoverse-V2", 0x41d80: "Cortex-A520", 0x41d81: "Cortex-A720",
		0x41d82: "Cortex-X4", 0x41d83: "Neoverse-V3AE", 0x41d84: "Neoverse-V3", 0x41d85: "Cortex-X925",
		0x41d87: "Cortex-A725", 0x41d8e: "Neoverse-N3",
		0x430a1: "ThunderX", 0x430af: "ThunderX2", 0x46001: "A64FX", 0x48d01: "TaiShan-v110",
		0x4e004: "Carmel", 0x51001: "Oryon", 0x6dd49: "Cobalt-100", 0xc0ac3: "AmpereOne", 0xc0ac4: "AmpereOne-A",
	}
}
