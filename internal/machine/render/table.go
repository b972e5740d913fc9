package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/schema"
	"github.com/nodeslice/nodeslice/internal/text"
)

// Table shows the machine, then a table for each kind of device, then what
// deserves a look.
func (s Screen) Table(features nfd.Features) string {
	m := newMachine(features)
	numa, driver := element("NUMA", schema.ElemNUMANode), element("DRIVER", schema.ElemDriver)
	model := computed("MODEL", product).flex()
	return join("\n",
		s.overview(m, features.Flags[schema.ISA].Elements),
		s.grid(m.nodes,
			element("NUMA NODE", schema.ElemID), element("PACKAGE", "package"),
			computed("MEMORY", func(e elements) string { return memorySize(e.int("memory_bytes")) }),
			element("KIND", "memory_kind"),
			computed("CPUS", func(e elements) string { return cpuList(e["cpus"]) }),
			computed("DISTANCES", func(e elements) string { return strings.ReplaceAll(e.get("distances"), ",", " ") }).flex()),
		s.grid(m.accelerators,
			computed("ACCELERATOR", elements.label), element("KIND", schema.ElemKind), model,
			computed("MEMORY", func(e elements) string { return memorySize(e.int("memory_bytes")) }),
			numa, computed("LINK", link), column{title: "HEALTH", cell: health}),
		s.acceleratorDetails(m.accelerators),
		s.grid(m.nics,
			element("NIC", schema.ElemAddress), element("NAME", schema.ElemName),
			computed("SPEED", func(e elements) string { return speed(e.int("speed_mbps")) }),
			numa, driver, element("RDMA", "rdma_device"), model),
		s.grid(m.disks,
			element("DISK", schema.ElemName),
			computed("SIZE", func(e elements) string { return diskSize(e.int("size_bytes")) }),
			element("BUS", "bus"), computed("MEDIUM", medium), numa, element("MODEL", schema.ElemModel).flex()),
		s.grid(m.otherPCI(),
			element("OTHER PCI", schema.ElemAddress), computed("CLASS", func(e elements) string { return className(e[schema.ElemClass]) }),
			numa, computed("LINK", link), driver, model),
		s.advice(m),
	)
}

func medium(disk elements) string {
	return map[string]string{"true": "hdd", "false": "ssd"}[disk["rotational"]]
}

// otherPCI returns the functions that no other table has.
func (m machine) otherPCI() []elements {
	shown := map[string]bool{}
	for _, e := range slices.Concat(m.accelerators, m.nics) {
		shown[e[schema.ElemAddress]] = true
	}
	return slices.DeleteFunc(slices.Clone(m.pci), func(e elements) bool { return shown[e[schema.ElemAddress]] })
}

// acceleratorDetails has what differs by vendor, wrapped so that none of it is lost.
func (s Screen) acceleratorDetails(accelerators []elements) string {
	const title = "ACCELERATOR"
	widest := len(title)
	for _, e := range accelerators {
		widest = max(widest, width(e.label()))
	}
	padding := func(words string) string { return strings.Repeat(" ", widest-width(words)+2) }
	var out strings.Builder
	for _, e := range accelerators {
		if words := details(e); words != "" {
			out.WriteString(wrap(e.label()+padding(e.label()), words, s.columns()))
		}
	}
	return when(out.Len() > 0, s.paint(bold, title)+padding(title)+s.paint(bold, "DETAILS")+"\n"+out.String())
}

func details(e elements) string {
	return join(", ",
		join(" ", e.say("driver %s", "driver"), e.get("driver_version")),
		e.get("architecture"), count(e.int("compute_units"), "compute unit"),
		join("/", e.get("compute_partition"), e.get("memory_partition")),
		when(e.int("partitions") > 1, e.say("%s partitions", "partitions")),
		when(e.int("tiles") > 1, e.say("%s tiles", "tiles")),
		when(e.int("mig_instances") > 0, count(e.int("mig_instances"), "MIG instance")),
		when(e["vgpu"] == "true", "vGPU host"), when(e.int("sriov_numvfs") > 0, count(e.int("sriov_numvfs"), "VF")),
		e.say("memory is node %s", "memory_numa_node"), when(e["xgmi_hive"] != "", "XGMI"),
		e.get("services"), e.get("state"), count(e.int("work_queues"), "work queue"),
		join(" ", e.say("RDMA NIC %s", "rdma_nic"), e.say("(same %s)", "rdma_nic_shares")))
}

func (s Screen) overview(m machine, isa map[string]nfd.Nil) string {
	var out strings.Builder
	section := func(title string, lines ...string) {
		for _, line := range lines {
			if line != "" {
				const titleWidth = 8
				wrapped := wrap(strings.Repeat(" ", titleWidth), line, s.columns())
				out.WriteString(s.paint(bold, title) + wrapped[len(title):])
				title = ""
			}
		}
	}
	section("System", join(", ", m.name(), m.system.say("firmware %s", "firmware_version"),
		map[string]string{"true": join(" ", "virtual", m.system.say("(%s)", "hypervisor")), "false": "bare metal"}[m.system["virtual"]],
		map[string]string{"true": "IOMMU on", "false": "IOMMU off"}[m.system["iommu"]],
		m.system.say("serial %s", "serial")))

	cpu := m.cpu
	section("CPU", m.processor(),
		join(", ", count(cpu.int("packages"), "package"), count(cpu.int("cores"), "core"), count(cpu.int("threads"), "thread"),
			cpu.say("%s offline", "offline_cpu_count"), cmp.Or(cpu.say("x86-64-v%s", "x86_64_level"), cpu.get("arch"))),
		join(", ", when(cpu["performance_cores"] != "", fmt.Sprintf("%s (CPUs %s)", count(cpu.int("performance_cores"), "performance core"), cpuList(cpu["performance_cpus"]))),
			when(cpu["efficiency_cores"] != "", fmt.Sprintf("%s (CPUs %s)", count(cpu.int("efficiency_cores"), "efficiency core"), cpuList(cpu["efficiency_cpus"])))),
		when(cpu["isolated_cpus"] != "", "isolated CPUs "+cpuList(cpu["isolated_cpus"])),
		notableExtensions(isa))

	var caches []string
	for _, level := range []string{"L1d", "L1i", "L2", "L3", "L4"} {
		if bytes := cpu.int(strings.ToLower(level) + "_cache_bytes"); bytes > 0 {
			caches = append(caches, level+" "+memorySize(bytes)+when(level == "L3" && cpu.int("l3_domains") > 1, cpu.say(" in %s domains", "l3_domains")))
		}
	}
	section("Cache", strings.Join(caches, ", "))

	memory := m.memory
	part := func(name, what string) string {
		return when(memory.int(name) > 0, memorySize(memory.int(name))+" "+what)
	}
	section("Memory", join(", ", memorySize(memory.int("total_bytes")), when(memory["ecc"] == "true", "ECC"),
		part("hbm_bytes", "HBM"), part("cxl_bytes", "CXL"), part("persistent_bytes", "persistent"),
		hugePages(memory), memory.say("THP %s", "transparent_hugepages")))
	return out.String()
}

func (m machine) name() string {
	maker, model := m.system.get(schema.ElemVendor), cmp.Or(m.system.get("product"), m.system.get("board"))
	return join(" ", when(!strings.HasPrefix(model, maker), maker), model)
}

func (m machine) processor() string {
	return cmp.Or(strings.NewReplacer("(R)", "", "(TM)", "").Replace(m.cpu.get("model_name")), m.cpu.get(schema.ElemVendor))
}

// notableExtensions picks, out of some 200, those that people choose machines by.
func notableExtensions(isa map[string]nfd.Nil) string {
	notable := strings.Fields("avx2 avx512f avx512_vnni avx512_bf16 avx512_fp16 avx_vnni amx_tile sha_ni vmx svm sgx sev sev_snp tdx_host_platform sve sve2 sme bf16 i8mm vx nnpa")
	return strings.Join(slices.DeleteFunc(notable, func(flag string) bool {
		_, has := isa[flag]
		return !has
	}), " ")
}

func hugePages(e elements) string {
	var pools []string
	for _, name := range slices.Sorted(maps.Keys(e)) {
		if size, ok := strings.CutPrefix(name, "hugepages_"); ok && e.int(name) > 0 {
			units := strings.NewReplacer("k", " KiB", "m", " MiB", "g", " GiB")
			pools = append(pools, e.get(name)+" huge pages of "+units.Replace(text.Printable(size)))
		}
	}
	return strings.Join(pools, ", ")
}
