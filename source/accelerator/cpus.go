package accelerator

import (
	"fmt"

	"k8s.io/utils/cpuset"

	"github.com/nodeslice/nodeslice/source"
)

// locality is where a function is among the CPUs.
type locality struct {
	cpus string
	// sockets are those that have all of the CPUs, if the machine has several.
	sockets []int
}

// localities works out each locality once, since all functions of a socket have the
// same, and a set of hundreds of CPUs is slow to build.
type localities struct {
	host  *source.Host
	known map[localityKey]locality
}

type localityKey struct {
	list, mask string
	node       int64
}

func newLocalities(host *source.Host) localities {
	return localities{host, map[localityKey]locality{}}
}

func (l localities) of(d *source.PCIDevice) locality {
	key := localityKey{list: l.host.String(d.Dir + "/local_cpulist"), node: d.Details().NUMANode}
	if key.list == "" {
		key.mask = l.host.String(d.Dir + "/local_cpus")
	}
	if known, ok := l.known[key]; ok {
		return known
	}
	cpus, packages := localCPUs(l.host, d), l.host.Topology().Packages
	found := locality{cpus: cpus.String()}
	for i, p := range packages {
		if !cpus.IsEmpty() && len(packages) > 1 && cpus.IsSubsetOf(p.CPUs) {
			found.sockets = append(found.sockets, i)
		}
	}
	l.known[key] = found
	return found
}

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
