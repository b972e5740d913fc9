package accelerator

import (
	"path"
	"strings"

	"github.com/nodeslice/nodeslice/internal/host/sysfs"
	"github.com/nodeslice/nodeslice/internal/schema"
	"github.com/nodeslice/nodeslice/source"
)

// registration is what a driver has told the kernel about a device.
type registration struct {
	kind  string
	nodes []string
}

// readClasses finds the devices that a driver registered as accelerators,
// whatever their ids. It returns those on PCI by function, and the rest as cards.
func readClasses(host *source.Host, bus *source.PCIBus) (map[*source.PCIDevice]registration, []*card) {
	onPCI := map[*source.PCIDevice]registration{}
	var others []*card
	for _, class := range []struct{ name, prefix, kind string }{
		{"accel", "accel", "npu"},
		{"fpga_manager", "fpga", "fpga"},
	} {
		for _, name := range host.List("sys/class/" + class.name) {
			if _, ok := sysfs.Number(name, class.prefix); !ok {
				continue
			}
			var nodes []string
			if class.name == "accel" {
				nodes = []string{"/dev/accel/" + name}
			}
			dir := host.Follow("sys/class/" + class.name + "/" + name)
			d, below := bus.Owner(dir)
			if d == nil {
				// Habana's older driver registers a virtual device, which names its function.
				d, below = bus.Owner(host.String(dir + "/device/pci_addr"))
			}
			if d != nil && !strings.HasPrefix(below, "usb") && !strings.Contains(below, "spi_master/") {
				onPCI[d] = registration{class.kind, append(onPCI[d].nodes, nodes...)}
			} else if !strings.HasPrefix(dir, "sys/devices/virtual/") {
				others = append(others, otherCard(host, dir, class.kind, nodes))
			}
		}
	}
	return onPCI, others
}

// otherCard describes the parent of a class device such as
// sys/devices/platform/fdab0000.npu/accel/accel0. The parent's name comes from
// the firmware, so unlike accel0 it survives a reboot.
func otherCard(host *source.Host, classDir, kind string, nodes []string) *card {
	var c *card
	if strings.HasPrefix(classDir, "sys/devices/") {
		c = platformCard(host, path.Dir(path.Dir(classDir)), kind)
	} else {
		c = platformCard(host, classDir+"/device", kind)
		c.Text(schema.ElemName, path.Base(classDir))
	}
	c.nodes = nodes
	if kind == "fpga" {
		c.Text(schema.ElemModel, host.String(classDir+"/name"))
	}
	return c
}

// platformCard describes what all accelerators that are not on PCI have.
func platformCard(host *source.Host, dir, kind string) *card {
	c := &card{Elements: source.Elements{schema.ElemKind: kind, schema.ElemHealth: schema.HealthOK}, dir: dir}
	c.Text(schema.ElemName, path.Base(dir))
	c.Text(schema.ElemDriver, host.LinkName(dir+"/driver"))
	c.Int(schema.ElemNUMANode, host.Int(dir+"/numa_node"))
	compatible, _, _ := strings.Cut(host.String(dir+"/of_node/compatible"), "\x00")
	c.Text(schema.ElemModel, compatible)
	return c
}
