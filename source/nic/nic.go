// Package nic is the source of hw.nic.
package nic

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/schema"
	"github.com/nodeslice/nodeslice/source"
)

const classDir = "sys/class/net"

// Source lists physical network ports.
type Source struct {
	// Identifiers adds MAC addresses.
	Identifiers bool
}

// Name implements source.Source.
func (Source) Name() string { return "nic" }

// Discover implements source.Source.
func (s Source) Discover(_ context.Context, host *source.Host) (nfd.Features, error) {
	bus, err := host.PCI()
	if err != nil {
		return nfd.Features{}, err
	}
	names, err := host.ReadDir(classDir)
	if err != nil {
		return nfd.Features{}, fmt.Errorf("cannot list %s: %w", classDir, err)
	}
	interfaces := map[*source.PCIDevice][]string{} // directories; under nil, those not on PCI
	for _, name := range names {
		dir := host.Follow(classDir + "/" + name)
		d, below := bus.Owner(dir)
		// A USB adapter is below a PCI function, but is not that function.
		if d != nil && !isNetwork(d) && !strings.HasPrefix(below, "net/") {
			d = nil
		}
		if (d == nil || !d.Virtual) && physical(host, dir) {
			interfaces[d] = append(interfaces[d], dir)
		}
	}

	var ports []source.Elements
	for _, d := range bus.Devices {
		if !d.Virtual && (isNetwork(d) || len(interfaces[d]) > 0) {
			ports = append(ports, s.pciPorts(host, d, interfaces[d])...)
		}
	}
	for _, dir := range interfaces[nil] {
		e := source.Elements{"health": schema.HealthOK, "rdma": "false"}
		e.Text(schema.ElemDriver, host.LinkName(dir+"/device/driver"))
		e.Int(schema.ElemNUMANode, host.Int(dir+"/device/numa_node"))
		e.Bool("ptp", host.Has(dir+"/device/ptp"))
		s.describeInterface(e, host, dir)
		ports = append(ports, e)
	}
	return source.InstanceFeature(schema.NIC, ports), nil
}

func isNetwork(d *source.PCIDevice) bool {
	return d.Is("02", "0c06") // the second is how early InfiniBand adapters call themselves
}

// physical rules out what comes and goes with pods: virtual interfaces,
// subfunctions, switchdev representors and InfiniBand partitions.
func physical(host *source.Host, dir string) bool {
	if strings.HasPrefix(dir, "sys/devices/virtual/") || strings.Contains(dir, ".sf.") {
		return false
	}
	if path.Dir(dir) == classDir { // not a link: bonding_masters, or a flattened capture
		return host.Has(dir + "/device")
	}
	if port := host.String(dir + "/phys_port_name"); strings.Contains(port, "vf") || strings.Contains(port, "pf") {
		return false
	}
	return !host.Has(dir + "/parent")
}

// pciPorts describes each port of a function. A function without an interface,
// because it is bound to VFIO or its interface is in a pod, still has one port.
func (s Source) pciPorts(host *source.Host, d *source.PCIDevice, interfaces []string) []source.Elements {
	function := source.PCIElements(d)
	function.Text(schema.ElemModel, d.DeviceName)
	function.Bool("ptp", host.Has(d.Dir+"/ptp"))
	rdma := readRDMA(host, d)
	rdma.describe(function, host)
	function.Text(schema.ElemDeviceNodes, strings.Join(slices.Concat(rdma.nodes, d.Details().VFIONodes), ","))
	if len(interfaces) == 0 {
		rdma.describePort(function, host, 0)
		return []source.Elements{function}
	}

	byPort := map[int64]source.Elements{}
	for _, dir := range interfaces {
		port := max(host.Int(dir+"/dev_port"), 0)
		for byPort[port] != nil { // not every driver numbers its ports
			port++
		}
		e := maps.Clone(function)
		e.Positive("port", port)
		rdma.describePort(e, host, port)
		s.describeInterface(e, host, dir)
		byPort[port] = e
	}
	var ports []source.Elements
	for _, port := range slices.Sorted(maps.Keys(byPort)) {
		ports = append(ports, byPort[port])
	}
	return ports
}

func (s Source) describeInterface(e source.Elements, host *source.Host, dir string) {
	e.Text(schema.ElemName, path.Base(dir))
	// Without a link, drivers answer EINVAL, -1, or -1 as an unsigned number.
	if speed := host.Int(dir + "/speed"); speed != 1<<16-1 && speed != 1<<32-1 {
		e.Positive("speed_mbps", speed)
	}
	switch kind := host.Int(dir + "/type"); { // ARPHRD_* in linux/if_arp.h
	case kind == 32:
		e["link_layer"] = "infiniband"
	case kind == 1 && host.Has(dir+"/phy80211"):
		e["link_layer"] = "wireless"
	case kind == 1:
		e["link_layer"] = "ethernet"
	}
	if s.Identifiers {
		e.Text("mac", host.String(dir+"/address"))
	}
}
