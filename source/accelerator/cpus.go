package accelerator

import (
	"fmt"

	"k8s.io/utils/cpuset"

	"github.com/nodeslice/nodeslice/source"
)

// localCPUs returns the online CPUs that are nearest to a function. They are those
// of its NUMA node, which is asked where a capture lacks the function's own list.
func localCPUs(host *source.Host, d *source.PCIDevice) cpuset.CPUSet {
	cpus, ok := host.CPUs(d.Dir+"/local_cpulist", d.Dir+"/local_cpus")
	if node := d.Details().NUMANode; !ok && node >= 0 {
		dir := fmt.Sprintf("sys/devices/system/node/node%d", node)
		cpus, _ = host.CPUs(dir+"/cpulist", dir+"/cpumap")
	}
	if online := host.Topology().Online; !online.IsEmpty() {
		return cpus.Intersection(online)
	}
	return cpus
}
