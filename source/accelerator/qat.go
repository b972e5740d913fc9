package accelerator

import (
	"slices"
	"strings"

	"github.com/nodeslice/nodeslice/source"
)

// isQAT knows QuickAssist's physical functions, each followed by its VF, which is
// the whole device to a guest.
func isQAT(d *source.PCIDevice) bool {
	return d.Vendor == vendorIntel && slices.Contains([]string{
		"0435", "0443", "37c8", "37c9", "19e2", "19e3", "6f54", "6f55", "18a0", "18a1", "18ee", "18ef",
		"4940", "4941", "4942", "4943", "4944", "4945", "4946", "4947", "4948", "4949",
	}, d.Device)
}

// describeQAT reads Documentation/ABI/testing/sysfs-driver-qat. A device that is
// down is not unhealthy: that is how it is reconfigured.
func describeQAT(host *source.Host, cards []*card) {
	for _, c := range cards {
		if !isQAT(c.pci) {
			continue
		}
		services := strings.Split(host.String(c.dir+"/qat/cfg_services"), ";")
		slices.Sort(services) // "sym;asym" and "asym;sym" are the same
		c.Text("services", strings.Join(services, ","))
		c.Text("state", host.String(c.dir+"/qat/state"))
	}
}
