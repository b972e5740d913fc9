package schema

// Hardware returns the features that nodeslice's probe publishes.
func Hardware() Table {
	return Table{
		hardwareCPU(), hardwareISA(), hardwareCache(), hardwareMemory(), hardwareNUMA(),
		hardwarePCI(), hardwareAccelerator(), hardwareNIC(), hardwareDisk(), hardwareSystem(), hardwareSummary(),
	}
}

const (
	cpuListPattern    = `^[0-9]+(-[0-9]+)?(,[0-9]+(-[0-9]+)?)*$`
	pciIDPattern      = `^[0-9a-f]{4}$`
	pciAddressPattern = `^[0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-9a-f]$`
)

func hardwareCPU() Feature {
	return Feature{Name: CPU, Shape: Attributes, Meaning: "the processors", Elements: []Element{
		{Name: "packages", Type: Int, Meaning: "sockets with an online thread", Example: "2"},
		{Name: "cores", Type: Int, Meaning: "cores with an online thread", Example: "64"},
		{Name: "threads", Type: Int, Meaning: "online hardware threads, which Linux calls CPUs", Example: "128"},
		{Name: "arch", Type: String, Meaning: "architecture, spelled as in the label kubernetes.io/arch", Example: "amd64"},
		{Name: "vendor", Type: String, Meaning: "designer of the cores, such as Intel, AMD, ARM or IBM", Example: "Intel"},
		{Name: "model_name", Type: String, Meaning: "name of the processor; on Arm, of its cores", Example: "AMD EPYC 9354 32-Core Processor"},
		{Name: "family", Type: Int, Meaning: "family number; on Arm, the architecture version", Example: "6"},
		{Name: "model", Type: Int, Meaning: "model number; on Arm, the first core's part number", Example: "143"},
		{Name: "stepping", Type: Int, Meaning: "revision of the chip", Example: "8"},
		{Name: "smt", Type: Bool, Meaning: "whether any core runs more than one thread", Example: "true"},
		{Name: "threads_per_core", Type: Int, Meaning: "most online threads of any core", Example: "2"},
		{Name: "x86_64_level", Type: Int, Meaning: "x86-64 microarchitecture level: 3 has AVX2, 4 has AVX-512", Example: "4", Values: []string{"1", "2", "3", "4"}},
		{Name: "l1d_cache_bytes", Type: Capacity, Meaning: "all level 1 data caches together", Example: "3145728"},
		{Name: "l1i_cache_bytes", Type: Capacity, Meaning: "all level 1 instruction caches together", Example: "2097152"},
		{Name: "l2_cache_bytes", Type: Capacity, Meaning: "all level 2 caches together", Example: "134217728"},
		{Name: "l3_cache_bytes", Type: Capacity, Meaning: "all level 3 caches together", Example: "125829120"},
		{Name: "l4_cache_bytes", Type: Capacity, Meaning: "all level 4 caches together", Example: "134217728"},
		{Name: "l3_domains", Type: Int, Meaning: "separate level 3 caches", Example: "2"},
		{Name: "performance_cores", Type: Int, Meaning: "fast cores of a hybrid processor", Example: "6"},
		{Name: "efficiency_cores", Type: Int, Meaning: "slow cores of a hybrid processor", Example: "8"},
		{Name: "performance_cpus", Type: String, Meaning: "CPUs of the performance cores", Example: "0-11", Pattern: cpuListPattern},
		{Name: "efficiency_cpus", Type: String, Meaning: "CPUs of the efficiency cores", Example: "12-19", Pattern: cpuListPattern},
		{Name: "cpus", Type: String, Meaning: "online CPUs", Example: "0-127", Pattern: cpuListPattern},
		{Name: "offline_cpu_count", Type: Int, Meaning: "CPUs that are switched off, if any", Example: "64"},
		{Name: "isolated_cpu_count", Type: Int, Meaning: "CPUs that isolcpus keeps from the scheduler", Example: "4"},
		{Name: "isolated_cpus", Type: String, Meaning: "the isolated CPUs, if any", Example: "4-7", Pattern: cpuListPattern},
		{Name: "nohz_full_cpus", Type: String, Meaning: "CPUs that run without a timer tick, if any", Example: "4-7", Pattern: cpuListPattern},
		{Name: "microcode", Type: String, Meaning: "x86 microcode revision, in hex", Example: "2b000590"},
	}}
}

func hardwareISA() Feature {
	return Feature{Name: ISA, Shape: Flags, Meaning: "instruction-set extensions, in lower case as /proc/cpuinfo has them", Elements: []Element{
		{Name: "*", Type: Bool, Meaning: "the processor has this extension, such as avx512f, amx_bf16 or sve2", Example: "true"},
	}}
}

func hardwareCache() Feature {
	return Feature{Name: Cache, Shape: Instances, Meaning: "cache domains: the L3 caches, or else the L2 caches, that several cores share", Identity: [][]string{{"first_cpu"}}, Elements: []Element{
		{Name: "first_cpu", Type: Int, Meaning: "lowest online CPU of the domain", Example: "0"},
		{Name: "level", Type: Int, Meaning: "level of the cache", Example: "3", Values: []string{"2", "3"}},
		{Name: "size_bytes", Type: Capacity, Meaning: "size of the cache", Example: "33554432"},
		{Name: "core_count", Type: Int, Meaning: "cores that share the cache", Example: "8"},
		{Name: "cpu_count", Type: Int, Meaning: "online CPUs that share the cache", Example: "16"},
		{Name: "cpus", Type: String, Meaning: "the CPUs that share the cache", Example: "0-7,64-71", Pattern: cpuListPattern},
	}}
}

func hugePageElements() []Element {
	return []Element{
		{Name: "hugepages_2m", Type: Int, Meaning: "2 MiB huge pages", Example: "1024"},
		{Name: "hugepages_1g", Type: Int, Meaning: "1 GiB huge pages", Example: "16"},
		{Name: "hugepages_*", Type: Int, Meaning: "huge pages of another size, such as hugepages_64k or hugepages_512m", Example: "0"},
	}
}

func hardwareMemory() Feature {
	return Feature{Name: Memory, Shape: Attributes, Meaning: "the machine's memory", Elements: append([]Element{
		{Name: "total_bytes", Type: Capacity, Meaning: "memory that the kernel manages, a little less than is installed", Example: "540431955968"},
		{Name: "numa_nodes", Type: Int, Meaning: "NUMA nodes, with or without CPUs", Example: "2"},
		{Name: "transparent_hugepages", Type: String, Meaning: "mode of transparent huge pages", Example: "madvise", Values: []string{"always", "madvise", "never"}},
		{Name: "ecc", Type: Bool, Meaning: "true if an EDAC driver watches error-correcting memory, else left out", Example: "true"},
		{Name: "hbm_bytes", Type: Capacity, Meaning: "high-bandwidth memory in NUMA nodes, if any", Example: "137438953472"},
		{Name: "cxl_bytes", Type: Capacity, Meaning: "memory of CXL devices, if any", Example: "274877906944"},
		{Name: "persistent_bytes", Type: Capacity, Meaning: "persistent memory, if any", Example: "541165879296"},
	}, hugePageElements()...)}
}

func hardwareNUMA() Feature {
	return Feature{Name: NUMA, Shape: Instances, Meaning: "NUMA nodes", Identity: [][]string{{"id"}}, Elements: append([]Element{
		{Name: "id", Type: Int, Meaning: "the kernel's node number", Example: "0", Standard: StandardNUMANode},
		{Name: "cpu_count", Type: Int, Meaning: "online CPUs of the node", Example: "64"},
		{Name: "memory_bytes", Type: Capacity, Meaning: "memory of the node", Example: "274877906944"},
		{Name: "memory_kind", Type: String, Meaning: "what the memory is, where there is evidence", Example: "dram", Values: []string{"dram", "hbm", "cxl", "pmem", "gpu"}},
		{Name: "package", Type: Int, Meaning: "socket of the node's CPUs or, if it has none, of the nearest", Example: "0"},
		{Name: "cpus", Type: String, Meaning: "the node's online CPUs", Example: "0-31,64-95", Pattern: cpuListPattern},
		{Name: "distances", Type: String, Meaning: "distance to each node in the order of ids, where 10 is local", Example: "10,21", Pattern: `^[0-9]+(,[0-9]+)*$`},
		{Name: "nearest_node", Type: Int, Meaning: "for a node without CPUs, the one nearest node that has some", Example: "0"},
		{Name: "memory_tier", Type: Int, Meaning: "the kernel's memory tier, where lower is faster", Example: "4"},
		{Name: "read_bandwidth_mb_s", Type: Int, Meaning: "read bandwidth in MB/s, as the firmware rates it", Example: "262100"},
		{Name: "read_latency_ns", Type: Int, Meaning: "read latency, as the firmware rates it", Example: "110"},
	}, hugePageElements()...)}
}

func hardwareSystem() Feature {
	return Feature{Name: System, Shape: Attributes, Meaning: "the machine as a whole", Elements: []Element{
		{Name: "vendor", Type: String, Meaning: "maker of the machine", Example: "Dell Inc."},
		{Name: "product", Type: String, Meaning: "name of the machine's model", Example: "PowerEdge R750"},
		{Name: "virtual", Type: Bool, Meaning: "whether this is a virtual machine", Example: "false"},
		{Name: "hypervisor", Type: String, Meaning: "what runs the virtual machine, where it says so", Example: "kvm",
			Values: []string{"kvm", "qemu", "amazon", "google", "vmware", "hyper-v", "xen", "virtualbox", "parallels", "apple"}},
		{Name: "iommu", Type: Bool, Meaning: "whether an IOMMU is on", Example: "true"},
		{Name: "board_vendor", Type: String, Meaning: "maker of the main board", Example: "Supermicro"},
		{Name: "board", Type: String, Meaning: "name of the main board", Example: "H13DSG-O-CPU"},
		{Name: "firmware_vendor", Type: String, Meaning: "maker of the BIOS or UEFI firmware", Example: "Dell Inc."},
		{Name: "firmware_version", Type: String, Meaning: "version of the firmware", Example: "1.13.2"},
		{Name: "firmware_date", Type: String, Meaning: "release date of the firmware, as it gives it", Example: "12/19/2023"},
		{Name: "serial", Type: String, Meaning: "serial number; only with identifiers, and only for root", Example: "7XK2LM3"},
		{Name: "uuid", Type: String, Meaning: "SMBIOS UUID; only with identifiers, and only for root", Example: "4c4c4544-0058-4b10-8032-b7c04f4c4d33"},
	}}
}

func hardwareSummary() Feature {
	return Feature{Name: Summary, Shape: Attributes, Meaning: "counts and totals, because a rule cannot count", Elements: []Element{
		{Name: "accelerators", Type: Int, Meaning: "accelerators of all kinds", Example: "8"},
		{Name: "gpus", Type: Int, Meaning: "physical GPUs", Example: "8"},
		{Name: "healthy_gpus", Type: Int, Meaning: "GPUs whose health is ok", Example: "8"},
		{Name: "gpu_models", Type: Int, Meaning: "different GPU models, by PCI ids", Example: "1"},
		{Name: "gpu_vendor", Type: String, Meaning: "PCI vendor id of the GPUs, if all have the same", Example: "10de", Pattern: pciIDPattern},
		{Name: "gpu_model", Type: String, Meaning: "model of the GPUs, if all are the same", Example: "NVIDIA H100 80GB HBM3"},
		{Name: "gpu_memory_bytes", Type: Capacity, Meaning: "memory of all GPUs together, if that of each is known", Example: "549755813888"},
		{Name: "npus", Type: Int, Meaning: "neural processors", Example: "0"},
		{Name: "fpgas", Type: Int, Meaning: "FPGAs", Example: "0"},
		{Name: "nics", Type: Int, Meaning: "physical network ports", Example: "4"},
		{Name: "rdma_nics", Type: Int, Meaning: "network ports with RDMA", Example: "2"},
		{Name: "max_nic_speed_mbps", Type: Int, Meaning: "speed of the fastest port that has a link", Example: "200000"},
		{Name: "sriov_vfs", Type: Int, Meaning: "enabled SR-IOV virtual functions", Example: "0"},
		{Name: "disks", Type: Int, Meaning: "physical disks", Example: "4"},
		{Name: "nvme_disks", Type: Int, Meaning: "NVMe disks", Example: "2"},
		{Name: "disk_bytes", Type: Capacity, Meaning: "size of all disks together", Example: "7681511964672"},
		{Name: "unhealthy_devices", Type: Int, Meaning: "devices that are degraded or failed", Example: "0"},
		{Name: "failed_devices", Type: Int, Meaning: "devices that are failed", Example: "0"},
	}}
}
