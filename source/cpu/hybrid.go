package cpu

import (
	"maps"
	"slices"

	"k8s.io/utils/cpuset"

	"github.com/nodeslice/nodeslice/internal/host/cputopo"
	"github.com/nodeslice/nodeslice/source"
)

// describeCores tells performance from efficiency cores, where they differ.
func describeCores(e source.Elements, host *source.Host, topology *source.CPUTopology, caches []cache) {
	fast := performanceCPUs(host, topology, caches).Intersection(topology.Online)
	slow := topology.Online.Difference(fast)
	if fast.IsEmpty() || slow.IsEmpty() {
		return
	}
	cores := 0
	for _, core := range topology.Cores {
		if core.IsSubsetOf(fast) {
			cores++
		}
	}
	e.Positive("performance_cores", int64(cores))
	e.Positive("efficiency_cores", int64(len(topology.Cores)-cores))
	e.Set("performance_cpus", fast.String())
	e.Set("efficiency_cpus", slow.String())
}

// performanceCPUs does not go by frequency, which also differs between the equal
// cores of a Xeon or Ryzen.
func performanceCPUs(host *source.Host, topology *source.CPUTopology, caches []cache) cpuset.CPUSet {
	// Intel's hybrid processors have a PMU for each kind of core.
	if cpus, ok := host.CPUList("sys/devices/cpu_core/cpus"); ok {
		return cpus
	}
	// Arm and RISC-V give the scheduler each CPU's relative capacity.
	capacity := map[int]int64{}
	for _, cpu := range topology.Online.List() {
		value := host.Int(cputopo.CPUDir(cpu) + "/cpu_capacity")
		if value <= 0 {
			clear(capacity)
			break
		}
		capacity[cpu] = value
	}
	if cpus := upperHalf(capacity); !cpus.IsEmpty() {
		return cpus
	}
	// Cores with L1 data caches of different sizes are of different designs.
	l1d := map[int]int64{}
	for _, c := range caches {
		if c.name == "l1d" && c.size > 0 {
			for _, cpu := range c.cpus.UnsortedList() {
				l1d[cpu] = c.size
			}
		}
	}
	return upperHalf(l1d)
}

// upperHalf returns the CPUs whose score is nearer the highest than the lowest,
// or none if all are within 15%.
func upperHalf(scores map[int]int64) cpuset.CPUSet {
	values := slices.Sorted(maps.Values(scores))
	if len(values) == 0 {
		return cpuset.New()
	}
	low, high := values[0], values[len(values)-1]
	var cpus []int
	for cpu, score := range scores {
		if low*100 < high*85 && score-low > high-score {
			cpus = append(cpus, cpu)
		}
	}
	return cpuset.New(cpus...)
}
