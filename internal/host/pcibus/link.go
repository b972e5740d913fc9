package pcibus

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/nodeslice/nodeslice/internal/host/sysfs"
)

// Link is a speed in MT/s and a number of lanes. What is not known is -1.
type Link struct{ Speed, Width int64 }

// Hop is the PCIe link between a function and the port above it.
type Hop struct {
	// Own is what the function can do, and Possible what both ends can.
	Own, Possible Link
	// Current is unknown while the function sleeps.
	Current Link
}

func unknownLink() Link { return Link{-1, -1} }

// UnknownHop returns the Hop of a function without a link.
func UnknownHop() Hop { return Hop{unknownLink(), unknownLink(), unknownLink()} }

// capability returns what the function's own end of a link can do.
func (d *Device) capability() Link { return d.readLink("max", d.Gentle.Recall) }

func (d *Device) readHop() Hop {
	hop := UnknownHop()
	// A VF has no link of its own. On a root bus only a card that was passed to a guest
	// has one, whatever a chipset function says.
	if d.Virtual || d.Parent == nil && !d.Is("01", "02", "03", "0b40", "12") {
		return hop
	}
	if hop.Own = d.ownLink(); hop.Own.Width < 0 {
		return hop
	}
	if hop.Possible.Width = hop.Own.Width; d.Parent != nil {
		port := d.Parent.ownLink()
		hop.Possible = Link{min(hop.Own.Speed, port.Speed), min(hop.Own.Width, port.Width)}
	}
	hop.Current = d.readLink("current", d.Gentle.Read)
	return hop
}

// readLink reads <prefix>_link_width and <prefix>_link_speed.
func (d *Device) readLink(prefix string, read func(string) (string, error)) Link {
	link := unknownLink()
	width, _ := read(d.Dir + "/" + prefix + "_link_width")
	// Functions without a link report 0, 63 or 255 lanes.
	lanes := sysfs.ParseInt(width)
	if lanes < 1 || lanes > 32 {
		return link
	}
	link.Width = lanes
	speed, _ := read(d.Dir + "/" + prefix + "_link_speed")
	number, _, _ := strings.Cut(speed, " ") // "16.0 GT/s PCIe"
	if gts, err := strconv.ParseFloat(number, 64); err == nil && gts > 0 && gts < 1e4 {
		link.Speed = int64(math.Round(gts * 1000))
	}
	return link
}

// describeLink adds the link at the edge of the function's card.
func (details *Details) describeLink(d *Device) {
	card := d.Card()
	hop := card.Hop()
	details.MaxLinkSpeed, details.MaxLinkWidth = hop.Own.Speed, hop.Own.Width
	details.UsableLinkSpeed, details.LinkWidth = hop.Possible.Speed, hop.Possible.Width
	if hop.Own.Width < 0 {
		return
	}
	known := hop.Current.Width > 0 && !d.Gentle.Asleep()
	if known {
		details.LinkWidth = hop.Current.Width
		details.Narrow = hop.Current.Width < hop.Possible.Width && card.Parent != nil && !card.Parent.Emulated()
	}
	// An idle GPU may drop lanes as well as speed, and so does its audio function.
	idle := d.Is("03", "12", "0403") && hop.Current.Speed < cmp.Or(max(hop.Possible.Speed, 0), hop.Own.Speed)
	width := d.Gentle.Steady(d.Dir+"/link_width", strconv.FormatInt(details.LinkWidth, 10), known && !idle)
	details.LinkWidth = sysfs.ParseInt(width)
}

// IsBridge reports whether the function leads to another PCI bus.
func (d *Device) IsBridge() bool { return d.Is("0604") }

// IsPort reports whether a link starts at the function: whether it is a root port or a
// switch's downstream port. On the way down, these alternate with upstream ports.
func (d *Device) IsPort() bool {
	return d.IsBridge() && (d.Parent == nil || !d.Parent.IsPort())
}

// Emulated reports whether a port is a hypervisor's. What such a port claims to be
// able to do says nothing of the real slot.
func (d *Device) Emulated() bool {
	switch d.Vendor {
	case "1b36", "15ad", "1d0f": // QEMU, VMware, Amazon
		return true
	}
	return d.IDs() == "8086:3420" || d.IDs() == "104c:8233" // the real chips that QEMU imitates
}

// Card returns the function at the card's edge connector. AMD's and Intel's GPUs
// sit behind a switch on the card, which hides the real link.
func (d *Device) Card() *Device {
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
