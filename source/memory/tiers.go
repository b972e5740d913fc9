package memory

import (
	"fmt"
	"strings"

	"github.com/nodeslice/nodeslice/internal/host/sysfs"
	"github.com/nodeslice/nodeslice/source"
)

// classify says what each node's memory is, where there is evidence. A node
// without CPUs and without evidence stays unclassified.
func classify(host *source.Host, nodes []*node) {
	var ordinary int64 // the bandwidth of the slowest memory next to CPUs
	for _, n := range nodes {
		if !n.cpus.IsEmpty() && n.bandwidth > 0 && (ordinary == 0 || n.bandwidth < ordinary) {
			ordinary = n.bandwidth
		}
	}
	providers := providers(host)
	for _, n := range nodes {
		switch {
		case n.size == 0:
		case n.cpus.IsEmpty() && providers[int64(n.id)] != "":
			n.kind = providers[int64(n.id)]
		case ordinary > 0 && n.bandwidth >= 2*ordinary:
			n.kind = "hbm"
		case !n.cpus.IsEmpty():
			n.kind = "dram"
		}
	}

	const tiersDir = "sys/devices/virtual/memory_tiering"
	for _, tier := range host.Numbered(tiersDir, "memory_tier") {
		members, _ := host.CPUList(fmt.Sprintf("%s/memory_tier%d/nodelist", tiersDir, tier))
		for _, n := range nodes {
			if members.Contains(n.id) {
				n.tier = int64(tier)
			}
		}
	}
}

// providers returns, by node, the kind of device that gave the kernel its memory.
func providers(host *source.Host) map[int64]string {
	kinds := map[int64]string{}
	for _, name := range host.List("sys/bus/dax/devices") {
		dir := host.Follow("sys/bus/dax/devices/" + name)
		if host.LinkName(dir+"/driver") != "kmem" {
			continue
		}
		if strings.Contains(dir, "/ndbus") {
			kinds[host.Int(dir+"/target_node")] = "pmem"
		} else if strings.Contains(dir, "/dax_region") {
			kinds[host.Int(dir+"/target_node")] = "cxl"
		}
	}
	// The memory of a coherent NVIDIA GPU, as with POWER9 and Grace.
	for _, address := range host.List("proc/driver/nvidia/gpus") {
		status := sysfs.Fields(host.String("proc/driver/nvidia/gpus/"+address+"/numa_status"), ":")
		kinds[sysfs.ParseInt(status["Node"])] = "gpu"
	}
	return kinds
}

// describeTiers adds how much special memory the machine has. Devices are asked
// where there are any, since their memory need not be in a node.
func describeTiers(e source.Elements, host *source.Host, nodes []*node) {
	inNodes := func(kind string) int64 {
		return sizeOf(nodes, func(n *node) bool { return n.kind == kind })
	}
	var cxl, persistent int64
	for _, n := range host.Numbered("sys/bus/cxl/devices", "mem") {
		dir := fmt.Sprintf("sys/bus/cxl/devices/mem%d", n)
		cxl += max(host.Hex(dir+"/ram/size"), 0) + max(host.Hex(dir+"/pmem/size"), 0)
	}
	for _, n := range host.Numbered("sys/bus/nd/devices", "region") {
		if dir := fmt.Sprintf("sys/bus/nd/devices/region%d", n); host.String(dir+"/devtype") == "nd_pmem" {
			persistent += max(host.Int(dir+"/size"), 0)
		}
	}
	e.Positive("hbm_bytes", inNodes("hbm"))
	e.Positive("cxl_bytes", max(cxl, inNodes("cxl")))
	e.Positive("persistent_bytes", max(persistent, inNodes("pmem")))
}
