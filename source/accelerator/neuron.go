package accelerator

import (
	"fmt"
	"slices"

	"github.com/nodeslice/nodeslice/internal/sysfs"
	"github.com/nodeslice/nodeslice/source"
)

const neuronDir = "sys/devices/virtual/neuron_device"

// neuronModel goes by device id, since Amazon's network and storage devices have
// the same vendor.
func neuronModel(d *source.PCIDevice) string {
	if d.Vendor != vendorAmazon {
		return ""
	}
	switch d.Device {
	case "7064", "7065", "7066", "7067":
		return "Inferentia"
	case "7164":
		return "Trainium"
	case "7264":
		return "Inferentia2"
	case "7364":
		return "Trainium2"
	}
	return ""
}

// describeNeuron covers AWS Inferentia and Trainium. The driver's devices have no
// link to their PCI function, so a card gets only what all of them agree on.
func describeNeuron(host *source.Host, cards []*card) {
	cards = slices.DeleteFunc(slices.Clone(cards), func(c *card) bool { return neuronModel(c.pci) == "" })
	if len(cards) == 0 {
		return
	}
	devices := host.Numbered(neuronDir, "neuron")
	agreed := func(file string) string {
		var values []string
		for _, n := range devices {
			values = append(values, host.String(fmt.Sprintf("%s/neuron%d/%s", neuronDir, n, file)))
		}
		if values = slices.Compact(values); len(values) != 1 || len(devices) != len(cards) {
			return ""
		}
		return values[0]
	}
	cores, architecture := sysfs.ParseInt(agreed("core_count")), agreed("info/architecture/arch_type")
	for _, c := range cards {
		c.Set("model", neuronModel(c.pci))
		c.Positive("compute_units", cores)
		c.Text("architecture", architecture)
		if len(cards) == 1 && len(devices) == 1 {
			c.addNode(fmt.Sprintf("/dev/neuron%d", devices[0]))
		}
	}
}
