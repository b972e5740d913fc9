package schema

import "slices"

func hardwareNIC() Feature {
	return Feature{
		Name: NIC, Shape: Instances, Identity: [][]string{{"address", "port"}, {"name"}},
		Meaning: "physical network ports, with or without an interface",
		Elements: slices.Concat(functionElements(), []Element{
			{Name: "name", Type: String, Scope: PerPlace, Meaning: "name of the network interface", Example: "ens1f0"},
			{Name: "port", Type: Int, Scope: PerPlace, Meaning: "number of the port within its PCI function; left out for the first", Example: "1"},
			{Name: "rdma", Type: Bool, Meaning: "whether the port does RDMA", Example: "true"},
			{Name: "speed_mbps", Type: Int, Meaning: "speed of the link, while there is one", Example: "100000"},
			{Name: "link_layer", Type: String, Meaning: "kind of network", Example: "ethernet", Values: []string{"ethernet", "infiniband", "wireless"}},
			{Name: "model", Type: String, Scope: PerHost, Meaning: "the device's name in pci.ids", Example: "MT2910 Family [ConnectX-7]"},
			{Name: "rdma_device", Type: String, Scope: PerHost, Meaning: "name of the RDMA device", Example: "mlx5_0"},
			{Name: "ptp", Type: Bool, Meaning: "whether the function has a PTP hardware clock", Example: "true"},
			deviceNodesElement("/dev/infiniband/uverbs0"),
		}, functionDetails(), []Element{
			{Name: "firmware_version", Type: String, Meaning: "firmware version of an RDMA device", Example: "28.39.1002"},
			{Name: "mac", Type: String, Scope: PerUnit, Meaning: "hardware address; only with identifiers", Example: "02:00:5e:10:00:01"},
			{Name: "port_state", Type: String, Scope: PerMoment, Meaning: "state of the RDMA port or else of the interface; active if it carries traffic", Example: "active", Values: []string{"active", "down", "init", "armed"}},
			{Name: "driver_version", Type: Version, Meaning: "version of the kernel driver, if it has one of its own", Example: "24.10-1.1.4"},
		}),
	}
}
