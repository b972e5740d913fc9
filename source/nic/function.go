package nic

import (
	"slices"

	"github.com/nodeslice/nodeslice/internal/host/network"
	"github.com/nodeslice/nodeslice/source"
)

// Interfaces returns the names of a PCI function's own network interfaces. Those
// that only represent its VFs in a switch are left out.
func Interfaces(host *source.Host, d *source.PCIDevice) []string {
	return slices.DeleteFunc(host.List(d.Dir+"/net"), func(name string) bool { return !physical(host, d.Dir+"/net/"+name) })
}

// RDMA returns the name and the device nodes of a PCI function's RDMA device, if
// it has one.
func RDMA(host *source.Host, d *source.PCIDevice) (name string, nodes []string) {
	device, _ := network.ReadRDMA(host.Root, d)
	return device.Name, device.Nodes
}
