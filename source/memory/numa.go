package memory

import (
	"fmt"
	"strconv"
	"strings"

	"k8s.io/utils/cpuset"

	"github.com/nodeslice/nodeslice/internal/host/sysfs"
	"github.com/nodeslice/nodeslice/source"
)

const nodesDir = "sys/devices/system/node"

// node is one NUMA node. A number that is not known is -1.
type node struct {
	id        int
	cpus      cpuset.CPUSet // cpulist or cpumap, less what is offline
	cpusKnown bool
	size      int64            // meminfo
	hugePages map[string]int64 // hugepages/
	distances []int64          // distance
	bandwidth int64            // accessN/initiators/read_bandwidth, in MB/s
	latency   int64            // accessN/initiators/read_latency, in ns
	kind      string
	tier      int64
}

func readNodes(host *source.Host) ([]*node, error) {
	names, err := host.ReadDir(nodesDir)
	if err != nil {
		return nil, fmt.Errorf("cannot list %s: %w", nodesDir, err)
	}
	var nodes []*node
	for _, name := range names {
		if id, ok := sysfs.Number(name, "node"); ok {
			nodes = append(nodes, readNode(host, id, nodesDir+"/"+name))
		}
	}
	return nodes, nil
}

func readNode(host *source.Host, id int, dir string) *node {
	n := &node{id: id, hugePages: hugePages(host, dir+"/hugepages"), size: -1, tier: -1}
	n.cpus, n.cpusKnown = host.CPUs(dir+"/cpulist", dir+"/cpumap")
	if online := host.Topology().Online; !online.IsEmpty() {
		n.cpus = n.cpus.Intersection(online)
	}
	// "Node 0 MemTotal:       131484584 kB"
	if _, rest, ok := strings.Cut(host.String(dir+"/meminfo"), "MemTotal:"); ok {
		value, _, _ := strings.Cut(rest, "\n")
		n.size = kilobytes(strings.TrimSpace(value))
	}
	for field := range strings.FieldsSeq(host.String(dir + "/distance")) {
		distance := sysfs.ParseInt(field)
		if distance < 0 {
			n.distances = nil
			break
		}
		n.distances = append(n.distances, distance)
	}
	// The firmware's HMAT: access1 is as seen from CPUs, and older kernels have only access0.
	for _, access := range []string{"/access1", "/access0"} {
		n.bandwidth = host.Int(dir + access + "/initiators/read_bandwidth")
		n.latency = host.Int(dir + access + "/initiators/read_latency")
		if n.bandwidth > 0 || n.latency > 0 {
			break
		}
	}
	return n
}

func describeNodes(host *source.Host, nodes []*node) []source.Elements {
	topology := host.Topology()
	var instances []source.Elements
	for _, n := range nodes {
		e := source.Elements{"id": strconv.Itoa(n.id)}
		if n.cpusKnown {
			e.Int("cpu_count", int64(n.cpus.Size()))
			e.Set("cpus", n.cpus.String())
		}
		e.Int("memory_bytes", n.size)
		e.Set("memory_kind", n.kind)
		e.Int("memory_tier", n.tier)
		e.Positive("read_bandwidth_mb_s", n.bandwidth)
		e.Positive("read_latency_ns", n.latency)
		for name, pages := range n.hugePages {
			e.Int(name, pages)
		}
		var distances []string
		for _, distance := range n.distances {
			distances = append(distances, strconv.FormatInt(distance, 10))
		}
		e.Set("distances", strings.Join(distances, ","))

		cpus := n.cpus
		if nearest := nearestWithCPUs(n, nodes); len(nearest) > 0 {
			if len(nearest) == 1 {
				e.Int("nearest_node", int64(nearest[0].id))
			}
			for _, other := range nearest {
				cpus = cpus.Union(other.cpus)
			}
		}
		for _, p := range topology.Packages {
			if !cpus.IsEmpty() && cpus.IsSubsetOf(p.CPUs) {
				e.Int("package", p.ID)
			}
		}
		instances = append(instances, e)
	}
	return instances
}

// nearestWithCPUs returns the nodes with CPUs that are closest to one without.
func nearestWithCPUs(n *node, nodes []*node) []*node {
	if !n.cpus.IsEmpty() || len(n.distances) != len(nodes) {
		return nil
	}
	var nearest []*node
	var least int64
	for i, other := range nodes {
		switch distance := n.distances[i]; {
		case other.cpus.IsEmpty():
		case nearest == nil || distance < least:
			nearest, least = []*node{other}, distance
		case distance == least:
			nearest = append(nearest, other)
		}
	}
	return nearest
}

// sizeOf adds up the memory of some nodes. It returns -1 if any size is unknown.
func sizeOf(nodes []*node, counts func(*node) bool) int64 {
	var total int64
	for _, n := range nodes {
		if !counts(n) {
			continue
		}
		if n.size < 0 {
			return -1
		}
		total += n.size
	}
	return total
}
