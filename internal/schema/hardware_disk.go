package schema

func hardwareDisk() Feature {
	return Feature{Name: Disk, Shape: Instances, Meaning: "the machine's own disks", Identity: [][]string{{"path"}, {"name"}}, Elements: []Element{
		{Name: "name", Type: String, Scope: PerHost, Meaning: "name of the block device, which can change at a reboot", Example: "nvme0n1"},
		{Name: "path", Type: String, Scope: PerPlace, Meaning: "controller, bus and place on the bus, which survive a reboot", Example: "0000:5e:00.0-nvme-1"},
		{Name: "size_bytes", Type: Capacity, Meaning: "size of the disk", Example: "3840755982336"},
		{Name: "bus", Type: String, Meaning: "how the disk is attached", Example: "nvme", Values: []string{"nvme", "sata", "sas", "scsi", "virtio", "usb", "mmc", "pmem", "xen"}},
		{Name: "rotational", Type: Bool, Meaning: "whether the kernel takes it for a spinning disk", Example: "false"},
		{Name: "model", Type: String, Meaning: "the name that the disk gives itself", Example: "SAMSUNG MZQL23T8HCLS-00A07"},
		numaNodeElement(),
		pcieRootElement(),
		{Name: "controller", Type: String, Scope: PerPlace, Meaning: "PCI address of the disk's controller", Example: "0000:5e:00.0", Pattern: pciAddressPattern},
		{Name: "removable", Type: Bool, Meaning: "whether the medium can be taken out", Example: "false"},
		{Name: "firmware_version", Type: String, Meaning: "version of the disk's firmware", Example: "GDC5602Q"},
		{Name: "serial", Type: String, Scope: PerUnit, Meaning: "serial number; only with identifiers", Example: "S64HNE0T500123"},
		{Name: "wwid", Type: String, Scope: PerUnit, Meaning: "world-wide id; only with identifiers", Example: "eui.36344830545001230025384500000001"},
		slotElement(),
		{Name: "health", Type: String, Meaning: "state of an NVMe drive", Example: HealthOK, Values: []string{HealthOK, HealthDegraded, HealthFailed}},
		{Name: "health_reason", Type: String, Scope: PerMoment, Meaning: "why the drive is not ok", Example: CheckNVMeState},
	}}
}
