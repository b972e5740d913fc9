package pcibus

import (
	"math"
	"strconv"
	"strings"

	"github.com/nodeslice/nodeslice/internal/host/sysfs"
)

// Details is what is read of a function that gets reported. A number that is
// not known is -1.
type Details struct {
	SubsystemVendor, SubsystemDevice string
	Driver                           string
	NUMANode, IOMMUGroup             int64
	TotalVFs, NumVFs                 int64
	// VFIONodes are the device nodes of a function that is bound to VFIO.
	VFIONodes []string
	// MaxLinkSpeed, in MT/s, and MaxLinkWidth are what the card can do.
	MaxLinkSpeed, MaxLinkWidth int64
	// UsableLinkSpeed is the top speed that both ends have. The current speed is
	// not read: it falls whenever a device is idle.
	UsableLinkSpeed int64
	// LinkWidth is the number of lanes in use, and Narrow is true if both ends
	// of the link could use more.
	LinkWidth int64
	Narrow    bool
}

func (d *Device) readDetails(root *sysfs.Root) Details {
	details := Details{
		Driver:     root.LinkName(d.Dir + "/driver"),
		NUMANode:   root.Int(d.Dir + "/numa_node"),
		IOMMUGroup: sysfs.ParseInt(root.LinkName(d.Dir + "/iommu_group")),
		TotalVFs:   -1, NumVFs: -1, MaxLinkSpeed: -1, MaxLinkWidth: -1, UsableLinkSpeed: -1, LinkWidth: -1,
	}
	if details.SubsystemVendor = hexID(root.Hex(d.Dir + "/subsystem_vendor")); details.SubsystemVendor != "" {
		details.SubsystemDevice = hexID(root.Hex(d.Dir + "/subsystem_device"))
	}
	if strings.Contains(details.Driver, "vfio") && details.IOMMUGroup >= 0 {
		group := strconv.FormatInt(details.IOMMUGroup, 10)
		if NoIOMMU(root, d.Dir+"/iommu_group") {
			group = "noiommu-" + group
		}
		details.VFIONodes = []string{"/dev/vfio/" + group, "/dev/vfio/vfio"}
	}
	if d.Virtual {
		return details // a VF has neither VFs nor a link of its own
	}
	if details.TotalVFs = root.Int(d.Dir + "/sriov_totalvfs"); details.TotalVFs >= 0 {
		details.NumVFs = root.Int(d.Dir + "/sriov_numvfs")
	}
	// A bridge's link is reported by the device at its far end. On a root bus only a
	// card that was passed to a guest has a link, whatever a chipset function says.
	if card := d.card(); card.Parent != nil && !d.Is("0604") || d.Is("01", "02", "03", "0b40", "12") {
		details.readLink(root, card)
	}
	return details
}

func (details *Details) readLink(root *sysfs.Root, card *Device) {
	own := card.ownLink()
	details.MaxLinkSpeed, details.MaxLinkWidth = own.speed, own.width
	if own.width < 0 {
		return
	}
	possible := own.width
	if card.Parent != nil { // a guest may not see the port
		port := card.Parent.ownLink()
		details.UsableLinkSpeed = min(own.speed, port.speed)
		possible = min(own.width, port.width) // a narrower slot is no fault
	}
	details.LinkWidth = possible
	// A sleeping device may have dropped lanes, and asking would wake it.
	if root.String(card.Dir+"/power/runtime_status") == "suspended" {
		return
	}
	if current := lanes(root.Int(card.Dir + "/current_link_width")); current > 0 {
		details.LinkWidth, details.Narrow = current, current < possible && card.Parent != nil && !emulated(card.Parent)
	}
}

// emulated reports whether a port belongs to QEMU or VMware, whose ports claim
// 32 lanes whatever the real slot has.
func emulated(port *Device) bool {
	return port.Vendor == "1b36" || port.Vendor == "15ad"
}

// link is what one end of a link can do.
type link struct{ speed, width int64 }

func readLink(root *sysfs.Root, dir string) link {
	l := link{speed: -1, width: lanes(root.Int(dir + "/max_link_width"))}
	if l.width < 0 {
		return l
	}
	number, _, _ := strings.Cut(root.String(dir+"/max_link_speed"), " ") // "16.0 GT/s PCIe"
	if gts, err := strconv.ParseFloat(number, 64); err == nil && gts > 0 && gts < 1e4 {
		l.speed = int64(math.Round(gts * 1000))
	}
	return l
}

// lanes drops the 0, 63 and 255 that functions without a link report.
func lanes(n int64) int64 {
	if n < 1 || n > 32 {
		return -1
	}
	return n
}

// card returns the function at the card's edge connector. AMD's and Intel's GPUs
// sit behind a switch on the card, which hides the real link.
func (d *Device) card() *Device {
	down := d.Parent
	if down == nil || down.Parent == nil || down.Parent.Parent == nil {
		return d
	}
	up := down.Parent
	// The chipsets of AMD's boards are switches too.
	chipset := strings.HasPrefix(up.Device, "43") || up.Device == "57ad"
	amd := d.Vendor == "1002" && (up.Vendor == "1002" || up.Vendor == "1022" && !chipset)
	intel := d.Vendor == "8086" && up.Vendor == "8086" && d.Is("03", "0403")
	if amd || intel {
		return up
	}
	return d
}

// Switch returns the address of the upstream port of the outermost PCIe switch
// above the function, or "". Devices that share it reach each other without
// crossing the root complex.
func (d *Device) Switch() string {
	var above []*Device
	for bridge := d.card().Parent; bridge != nil; bridge = bridge.Parent {
		above = append(above, bridge)
	}
	// From the top: the root port, then a switch's upstream and downstream ports.
	if len(above) < 3 {
		return ""
	}
	return above[len(above)-2].Address
}

// NoIOMMU reports whether an IOMMU group is one that VFIO made up, as it does for
// DPDK on a machine without an IOMMU.
func NoIOMMU(root *sysfs.Root, groupDir string) bool {
	return root.String(groupDir+"/name") == "vfio-noiommu"
}
