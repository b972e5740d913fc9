package check

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/input/manifest"
	"github.com/nodeslice/nodeslice/internal/schema"
)

// SpecVersion is the only version of a spec's file so far.
const SpecVersion = 1

// maxCount is far more than any machine has of one kind of device.
const maxCount = 4096

// Spec is what a good machine has. It names no address or serial number, so it fits
// every machine of one type. What it leaves out is not checked.
type Spec struct {
	Version int     `json:"version"`
	CPU     CPUSpec `json:"cpu,omitzero"`
	// MemoryBytes may be missed by 5%, since kernels and firmware keep some for themselves.
	MemoryBytes  int64   `json:"memoryBytes,omitempty"`
	Accelerators []Group `json:"accelerators,omitempty"`
	NICs         []Group `json:"nics,omitempty"`
	Disks        []Group `json:"disks,omitempty"`
}

// CPUSpec describes the processors.
type CPUSpec struct {
	Model    string `json:"model,omitempty"`
	Packages int64  `json:"packages,omitempty"`
	Cores    int64  `json:"cores,omitempty"`
}

// Group is a number of like devices.
type Group struct {
	Count int `json:"count"`
	Product
}

// Product is what one device is, and how it is set up.
type Product struct {
	// IDs is "vendor:device". If it is given, Model is only for the reader.
	IDs   string `json:"ids,omitempty"`
	Model string `json:"model,omitempty"`
	// Function is a NIC's function number, which tells a card's ports apart.
	Function string `json:"function,omitempty"`
	// SizeBytes is a disk's size.
	SizeBytes int64 `json:"sizeBytes,omitempty"`
	// The numbers below are the least that will do. The uplink is the weakest of the
	// switches' links above the device.
	LinkWidth      int64  `json:"linkWidth,omitempty"`
	LinkSpeedMTs   int64  `json:"linkSpeedMTs,omitempty"`
	UplinkWidth    int64  `json:"uplinkWidth,omitempty"`
	UplinkSpeedMTs int64  `json:"uplinkSpeedMTs,omitempty"`
	PortMbps       int64  `json:"portMbps,omitempty"`
	Firmware       string `json:"firmware,omitempty"`
}

// section is one of a spec's lists of devices.
type section struct {
	key, feature, missing string
	groups                *[]Group
}

func (s *Spec) sections() []section {
	return []section{
		{"accelerators", schema.Accelerator, schema.CheckMissingAccelerator, &s.Accelerators},
		{"nics", schema.NIC, schema.CheckMissingNIC, &s.NICs},
		{"disks", schema.Disk, schema.CheckMissingDisk, &s.Disks},
	}
}

// LoadSpec reads a spec strictly. It returns nil for the empty path.
func LoadSpec(path string) (*Spec, error) {
	if path == "" {
		return nil, nil
	}
	spec := &Spec{}
	if err := manifest.ReadVersioned(path, "spec", SpecVersion, spec); err != nil {
		return nil, err
	}
	if err := spec.validate(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return spec, nil
}

func (s *Spec) validate() error {
	if min(s.MemoryBytes, s.CPU.Packages, s.CPU.Cores) < 0 {
		return fmt.Errorf("memoryBytes, cpu.packages and cpu.cores cannot be negative")
	}
	s.CPU.Model = oneSpace(s.CPU.Model)
	ids := regexp.MustCompile(`^([0-9a-f]{4}:[0-9a-f]{4})?$`)
	for _, section := range s.sections() {
		for i := range *section.groups {
			g := &(*section.groups)[i]
			problem := ""
			g.Model = oneSpace(g.Model)
			switch g.IDs = strings.ToLower(g.IDs); {
			case g.Count < 1 || g.Count > maxCount:
				problem = fmt.Sprintf("count: want 1 to %d, not %d", maxCount, g.Count)
			case !ids.MatchString(g.IDs):
				problem = fmt.Sprintf("ids: want vendor:device, such as 10de:2330, not %q", g.IDs)
			case g.Function != "" && section.feature != schema.NIC, g.SizeBytes != 0 && section.feature != schema.Disk, g.IDs != "" && section.feature == schema.Disk:
				problem = "only a NIC has a function, and a disk has sizeBytes in place of ids"
			case min(g.SizeBytes, g.LinkWidth, g.LinkSpeedMTs, g.UplinkWidth, g.UplinkSpeedMTs, g.PortMbps) < 0:
				problem = "a size, width or speed cannot be negative"
			default:
				continue
			}
			return fmt.Errorf("%s[%d]: %s", section.key, i, problem)
		}
	}
	return nil
}

// oneSpace spaces a name as the probe does, for one that was copied from a web page.
func oneSpace(name string) string { return strings.Join(strings.Fields(name), " ") }

// NewSpec returns the spec that a machine just meets.
func NewSpec(features nfd.Features, uplinks Uplinks) Spec {
	cpu := schema.Device{Elements: features.Attributes[schema.CPU].Elements}
	memory := schema.Device{Elements: features.Attributes[schema.Memory].Elements}
	spec := Spec{
		Version:     SpecVersion,
		CPU:         CPUSpec{cpu.Elements["model_name"], max(cpu.Int("packages"), 0), max(cpu.Int("cores"), 0)},
		MemoryBytes: max(memory.Int("total_bytes"), 0),
	}
	for _, section := range spec.sections() {
		for _, likes := range groupBy(unitsOf(features, uplinks, section.feature), func(u unit) Product { return u.Product }) {
			*section.groups = append(*section.groups, Group{len(likes), likes[0].Product})
		}
		// The order of addresses must not show, as it differs between machines.
		slices.SortFunc(*section.groups, func(a, b Group) int {
			return cmp.Or(strings.Compare(a.IDs, b.IDs), strings.Compare(a.Function, b.Function), strings.Compare(fmt.Sprint(a), fmt.Sprint(b)))
		})
	}
	return spec
}

// unit is one device as a spec sees it.
type unit struct {
	Product
	device schema.Device
}

// unitsOf returns a feature's devices. A NIC's function counts once, with its fastest
// port, because its other ports are listed only while it has a driver.
func unitsOf(features nfd.Features, uplinks Uplinks, feature string) []unit {
	functions := map[string]schema.Device{}
	for _, d := range schema.Devices(features, schema.PCI) {
		functions[d.PCIAddress()] = d
	}
	var units []unit
	for _, d := range schema.Devices(features, feature) {
		plugged := d.Elements["removable"] == "true" || d.Elements["bus"] == "usb" || feature == schema.NIC && d.PCIAddress() == ""
		if plugged || d.HealthReason() == schema.CheckGone {
			continue
		}
		rate := max(d.Int("speed_mbps"), 0)
		if last := len(units) - 1; feature == schema.NIC && last >= 0 && units[last].device.PCIAddress() == d.PCIAddress() {
			units[last].PortMbps = max(units[last].PortMbps, rate)
			continue
		}
		u := unit{Product{IDs: d.PCIIDs(), Model: d.Model(), PortMbps: rate, Firmware: d.Elements["firmware_version"]}, d}
		link := d
		switch feature {
		case schema.NIC:
			_, u.Function, _ = strings.Cut(d.PCIAddress(), ".")
		case schema.Disk:
			if u.SizeBytes = max(d.Int("size_bytes"), 0); d.Elements["bus"] == "nvme" {
				link = functions[d.PCIFunction()]
			}
		}
		uplink := uplinks[link.PCIAddress()]
		u.LinkWidth, u.LinkSpeedMTs = max(link.Int("link_width"), 0), cmp.Or(uplink.OwnSpeed, max(link.Int("usable_link_speed_mts"), 0))
		u.UplinkWidth, u.UplinkSpeedMTs = uplink.Width, uplink.Speed
		units = append(units, u)
	}
	return units
}
