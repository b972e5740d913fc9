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

	"github.com/nodeslice/nodeslice/internal/host/network"
	"github.com/nodeslice/nodeslice/internal/schema"
	"github.com/nodeslice/nodeslice/source"
)

const classDir = network.InterfacesDir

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
	if err := host.Exported(classDir, "network devices"); err != nil && !slices.ContainsFunc(bus.Devices, network.IsAdapter) {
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
		if d != nil && !network.IsAdapter(d) && !strings.HasPrefix(below, "net/") {
			d = nil
		}
		if (d == nil || !d.Virtual) && physical(host, dir) {
			interfaces[d] = append(interfaces[d], dir)
		}
	}

	var ports []source.Elements
	for _, d := range bus.Devices {
		if !d.Virtual && !host.Network().Internal[d] && (network.IsAdapter(d) || len(interfaces[d]) > 0) {
			ports = append(ports, s.pciPorts(host, d, interfaces[d])...)
		}
	}
	for _, dir := range interfaces[nil] {
		e := source.Elements{schema.ElemHealth: schema.HealthOK}
		e.Text(schema.ElemDriver, host.LinkName(dir+"/device/driver"))
		e.Int(schema.ElemNUMANode, host.Int(dir+"/device/numa_node"))
		describeDevice(e, host, dir+"/device", false)
		s.describeInterface(e, host, dir)
		ports = append(ports, e)
	}
	return source.InstanceFeature(schema.NIC, ports), nil
}

// physical rules out what comes and goes with pods: virtual interfaces,
// subfunctions, switchdev representors and InfiniBand partitions. It also rules out
// the double of a synthetic interface.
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
	return !host.Has(dir+"/parent") && !network.IsDouble(host.Root, dir)
}

// pciPorts describes each port of a function. A function without an interface,
// because it is bound to VFIO or its interface is in a pod, still has one port.
func (s Source) pciPorts(host *source.Host, d *source.PCIDevice, interfaces []string) []source.Elements {
	rdma, hasRDMA := host.Network().RDMA[d]
	function := source.PCIElements(d)
	function.Text(schema.ElemModel, d.DeviceName)
	function.Text(schema.ElemSlot, host.Slot(d))
	describeDevice(function, host, d.Dir, hasRDMA)
	function.Text("rdma_device", rdma.Name)
	if rdma.Dir != "" {
		function.Text("firmware_version", host.String(rdma.Dir+"/fw_ver"))
	}
	function.Text(schema.ElemDeviceNodes, strings.Join(slices.Concat(rdma.Nodes, d.Details().VFIONodes), ","))
	if len(interfaces) == 0 {
		describeRDMAPort(function, rdma.Ports[0])
		return []source.Elements{function}
	}

	byPort := map[int64]source.Elements{}
	for _, dir := range interfaces {
		port := max(host.Int(dir+"/dev_port"), 0)
		for byPort[port] != nil { // not every driver numbers its ports
			port++
		}
		e := maps.Clone(function)
		e.Positive(schema.ElemPort, port)
		describeRDMAPort(e, rdma.Ports[port])
		s.describeInterface(e, host, dir)
		byPort[port] = e
	}
	var ports []source.Elements
	for _, port := range slices.Sorted(maps.Keys(byPort)) {
		ports = append(ports, byPort[port])
	}
	return ports
}

// describeDevice adds what the ports of one device share. An export that lists no
// clocks or RDMA devices does not show that there are none.
func describeDevice(e source.Elements, host *source.Host, dir string, hasRDMA bool) {
	isExport := host.Export() != ""
	if hasClock := host.Has(dir + "/ptp"); hasClock || !isExport {
		e.Bool("ptp", hasClock)
	}
	if hasRDMA || !isExport || host.Has(network.RDMADir) {
		e.Bool("rdma", hasRDMA)
	}
	e.Text("driver_version", host.DriverVersion(dir))
}

// describeRDMAPort adds what a port says of itself, for it need not have an interface.
func describeRDMAPort(e source.Elements, port network.Port) {
	e.Set(schema.ElemPortState, port.State)
	e.Positive("speed_mbps", port.SpeedMbps)
	if port.InfiniBand {
		e["link_layer"] = "infiniband"
	}
}

func (s Source) describeInterface(e source.Elements, host *source.Host, dir string) {
	e.Text(schema.ElemName, path.Base(dir))
	// An InfiniBand port can be active while its interface is not in use.
	if e[schema.ElemPortState] == "" {
		e.Set(schema.ElemPortState, network.InterfaceState(host.Root, dir))
	}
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
