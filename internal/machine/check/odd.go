package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nodeslice/nodeslice/internal/host/reading"
	"github.com/nodeslice/nodeslice/internal/schema"
)

// checkDrivers finds the device that its driver did not take. If none of its likes
// has a driver either, it is just not installed.
func checkDrivers(r *Report, m *machine) {
	if !m.hasBus(r, schema.CheckNoDriver) {
		return
	}
	devices := slices.DeleteFunc(slices.Clone(m.functions), func(f *reading.Function) bool { return f.Kind == "" })
	if len(devices) > 0 && !m.Bus.HasDrivers {
		r.skip("the capture records no drivers", schema.CheckNoDriver)
		return
	}
	inUse := func(f *reading.Function) bool {
		return f.Driver != "" && f.Driver != "pci-stub" && f.Driver != "pciback" && !strings.Contains(f.Driver, "vfio")
	}
	for _, likes := range groupBy(devices, (*reading.Function).IDs) {
		for _, f := range likes {
			if f.Driver != "" {
				continue
			}
			if i := slices.IndexFunc(likes, inUse); i >= 0 {
				r.add(m.about(f, schema.CheckNoDriver, schema.Degraded, "%s has no driver, though its likes have %s.", likes[i].Driver))
			} else if f == likes[0] || f.Port == nil || f.Port != likes[0].Port {
				r.add(m.about(f, schema.CheckNoDriver, schema.Note, "%s has no driver."))
			}
		}
	}
}

// checkFirmware notes the devices whose firmware is not that of most of their likes.
func checkFirmware(r *Report, m *machine) {
	version := func(d schema.Device) string { return d.Elements["firmware_version"] }
	devices := slices.DeleteFunc(schema.Devices(m.Features, schema.Accelerator, schema.NIC, schema.Disk), func(d schema.Device) bool {
		// An FPGA's version is that of whatever was loaded into it.
		return version(d) == "" || d.Kind() == "fpga" || d.Elements[schema.ElemPort] != ""
	})
	for _, likes := range groupBy(devices, m.firmwareFamily) {
		usual := slices.MaxFunc(groupBy(likes, version), func(a, b []schema.Device) int {
			return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(version(a[0]), version(b[0])))
		})[0]
		for _, d := range likes {
			if version(d) != version(usual) {
				r.add(aboutDevice(d, schema.CheckOddFirmware, schema.Note, "%s has the firmware %s, and its likes have %s.", version(d), version(usual)))
			}
		}
	}
}

// firmwareFamily is the same for devices that take the same firmware.
func (m *machine) firmwareFamily(d schema.Device) [3]string {
	if d.Feature == schema.Disk {
		return [3]string{d.Feature, d.Model()}
	}
	board := ""
	if m.Bus != nil && m.Bus.Function(d.PCIAddress()) != nil {
		board = m.Bus.Function(d.PCIAddress()).Subsystem
	}
	return [3]string{d.Feature, d.PCIIDs(), board}
}
