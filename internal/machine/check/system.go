package check

import (
	"fmt"
	"slices"

	"github.com/nodeslice/nodeslice/internal/schema"
)

// oftenThrottled leaves out the moments of heat that a healthy processor has too.
const oftenThrottled = 10

// checkThrottling notes the sockets that heat has slowed down.
func checkThrottling(r *Report, m *machine) {
	if m.CPU == nil || !slices.ContainsFunc(m.CPU.Throttled, func(count int64) bool { return count >= 0 }) {
		r.skip("there are no throttling counters: only Intel's processors have them, and old snapshots do not", schema.CheckThrottling)
		return
	}
	for socket, count := range m.CPU.Throttled {
		found := newFinding(schema.CheckThrottling, schema.Note, fmt.Sprint("socket ", socket), "The processor has often been throttled because it was too hot.")
		r.count(Total{Finding: found, Count: count, Least: oftenThrottled, WhenNew: schema.Note})
	}
}

// checkIOMMU notes VFs that cannot be used for what they are mostly made for.
func checkIOMMU(r *Report, m *machine) {
	hasVFs := slices.ContainsFunc(schema.Devices(m.Features, schema.PCI), func(d schema.Device) bool { return d.Int("sriov_numvfs") > 0 })
	if hasVFs && m.Features.Attributes[schema.System].Elements["iommu"] == "false" {
		r.add(newFinding(schema.CheckIOMMUOff, schema.Note, "iommu", "The IOMMU is off, so no VF can be passed to a VM or to DPDK."))
	}
}
