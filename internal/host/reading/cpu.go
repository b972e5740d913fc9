package reading

import (
	"github.com/nodeslice/nodeslice/internal/host/cputopo"
	"github.com/nodeslice/nodeslice/internal/host/sysfs"
)

// CPU is how the processors are doing.
type CPU struct {
	// Throttled has, for each package that counts it, how often heat has slowed it
	// down. A package's count is the same on all of its CPUs.
	Throttled []int64
}

// ReadCPU reads the counters that Intel's processors have.
func ReadCPU(root *sysfs.Root, topology *cputopo.Topology) *CPU {
	c := &CPU{}
	for _, socket := range topology.Packages {
		count := int64(-1)
		if !socket.CPUs.IsEmpty() {
			count = root.Int(cputopo.CPUDir(socket.CPUs.List()[0]) + "/thermal_throttle/package_throttle_count")
		}
		c.Throttled = append(c.Throttled, count)
	}
	return c
}
