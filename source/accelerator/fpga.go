package accelerator

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nodeslice/nodeslice/internal/schema"
	"github.com/nodeslice/nodeslice/source"
)

func isFPGA(d *source.PCIDevice) bool {
	switch d.Vendor {
	case vendorXilinx, vendorAltera:
		// With any other class the chip is part of some other product.
		return d.Is("12", "0b40")
	case vendorIntel: // the physical functions in drivers/fpga/dfl-pci.c
		return slices.Contains([]string{"bcbd", "bcc0", "09c4", "0b30", "0b2b", "bcce"}, d.Device)
	case vendorAmazon: // EC2 F1
		return d.Device == "f000" || d.Device == "f010"
	}
	return false
}

// withoutManagementFunctions counts an Alveo once. It has a function for management,
// which flashes the card, beside the one that programs use.
func withoutManagementFunctions(cards []*card) []*card {
	byPlace := map[string][]*card{}
	for _, c := range ofVendor(cards, vendorXilinx) {
		place, _, _ := strings.Cut(c.pci.Address, ".")
		byPlace[place] = append(byPlace[place], c)
	}
	management := map[*card]bool{}
	for _, functions := range byPlace {
		if len(functions) != 2 {
			continue
		}
		// It is the first function, but on the oldest cards, where only a driver tells.
		first, second := functions[0].Elements[schema.ElemDriver], functions[1].Elements[schema.ElemDriver]
		if first == "xocl" || second == "xclmgmt" {
			management[functions[1]] = true
		} else if first == "xclmgmt" || functions[0].pci.Device != functions[1].pci.Device {
			management[functions[0]] = true
		}
	}
	return slices.DeleteFunc(cards, func(c *card) bool { return management[c] })
}

// describeFPGA reads a Device Feature List card's region
// (Documentation/ABI/testing/sysfs-platform-dfl-fme and -port).
func describeFPGA(host *source.Host, cards []*card) {
	for _, c := range cards {
		if c.Elements[schema.ElemKind] != "fpga" {
			continue
		}
		for _, region := range host.Numbered(c.dir+"/fpga_region", "region") {
			dir := fmt.Sprintf("%s/fpga_region/region%d", c.dir, region)
			for _, n := range host.Numbered(dir, "dfl-fme.") {
				c.Text("firmware_version", host.String(fmt.Sprintf("%s/dfl-fme.%d/bitstream_id", dir, n)))
			}
			// The management engine's node reprograms the card, so only ports are listed.
			for i, n := range host.Numbered(dir, "dfl-port.") {
				c.addNode(fmt.Sprintf("/dev/dfl-port.%d", n))
				if i == 0 {
					c.Text("afu_id", host.String(fmt.Sprintf("%s/dfl-port.%d/afu_id", dir, n)))
				}
			}
		}
	}
}
