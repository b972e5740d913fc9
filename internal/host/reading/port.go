package reading

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nodeslice/nodeslice/internal/host/network"
	"github.com/nodeslice/nodeslice/internal/host/sysfs"
)

// interfaceUp is IFF_UP, which an administrator sets and clears.
const interfaceUp = 1

// Port is a port of an RDMA device.
type Port struct {
	// Number counts from 1.
	Number int64
	network.Port
	// SwitchedOff is set for a port that is down because someone wants it so.
	SwitchedOff bool
	// LinkDowned counts how often the link was lost.
	LinkDowned int64
}

func (f *Function) readPorts(root *sysfs.Root) {
	device, _ := network.ReadRDMA(root, f.Device)
	for _, index := range slices.Sorted(maps.Keys(device.Ports)) {
		port := Port{Number: index + 1, Port: device.Ports[index], LinkDowned: -1}
		if device.Dir != "" {
			downed, _ := f.Gentle.Read(fmt.Sprintf("%s/ports/%d/counters/link_downed", device.Dir, port.Number))
			port.LinkDowned = sysfs.ParseInt(downed)
		}
		if f.Asleep || f.Gentle.Silent() {
			port.State = "" // what was last read is no reading
		}
		if port.State == network.PortDown {
			port.SwitchedOff = f.switchedOff(root, index, port.Port)
		}
		f.Ports = append(f.Ports, port)
	}
	if len(f.Ports) == 0 {
		flags := f.interfaceFlags(root, func(int64) bool { return true })
		f.InterfacesOff = len(flags) > 0 && !slices.ContainsFunc(flags, isUp)
	}
}

// switchedOff asks the interface of an Ethernet port, since drivers call such a port
// disabled whenever it has no link.
func (f *Function) switchedOff(root *sysfs.Root, index int64, port network.Port) bool {
	if !port.InfiniBand {
		if flags := f.interfaceFlags(root, func(i int64) bool { return i == index }); len(flags) > 0 {
			return !slices.ContainsFunc(flags, isUp)
		}
	}
	return strings.HasSuffix(port.PhysicalState, "Disabled")
}

// interfaceFlags returns the flags of the interfaces of some ports. It leaves out those
// that only represent a VF or a subfunction, whose port names are such as pf0vf3.
func (f *Function) interfaceFlags(root *sysfs.Root, wanted func(index int64) bool) (all []int64) {
	for _, name := range root.List(f.Dir + "/net") {
		dir := f.Dir + "/net/" + name
		flags := root.Hex(dir + "/flags")
		if flags >= 0 && wanted(max(root.Int(dir+"/dev_port"), 0)) && !strings.Contains(root.String(dir+"/phys_port_name"), "pf") {
			all = append(all, flags)
		}
	}
	return all
}

func isUp(flags int64) bool { return flags&interfaceUp != 0 }
