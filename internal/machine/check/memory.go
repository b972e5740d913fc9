package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nodeslice/nodeslice/internal/host/reading"
	"github.com/nodeslice/nodeslice/internal/machine/words"
	"github.com/nodeslice/nodeslice/internal/schema"
)

// manyCorrected is the number of corrected errors that suggests a DIMM is wearing out.
const manyCorrected = 1000

// memoryDevice is the Device of a finding about all of the memory.
const memoryDevice = "memory"

// checkMemoryErrors reports what EDAC has counted, by DIMM where it can tell.
func checkMemoryErrors(r *Report, m *machine) {
	if m.Memory == nil || len(m.Memory.Controllers) == 0 {
		r.skip("there are no EDAC counters: no EDAC driver is loaded, or the capture lacks them", schema.CheckMemoryUncorrectable, schema.CheckMemoryCorrected)
		return
	}
	count := func(what string, c, explained reading.ErrorCounts) {
		found := newFinding(schema.CheckMemoryUncorrectable, schema.Degraded, c.Label, what+" has had an uncorrectable error.")
		found.Part = c.Name
		r.count(Total{Finding: found, Count: c.Uncorrectable, Explained: explained.Uncorrectable, WhenNew: schema.Failed})
		found = newFinding(schema.CheckMemoryCorrected, schema.Note, c.Label, what+" has had many corrected errors.")
		found.Part = c.Name
		r.count(Total{Finding: found, Count: c.Corrected, Explained: explained.Corrected, Least: manyCorrected, WhenNew: schema.Note})
	}
	for _, c := range m.Memory.Controllers {
		var named reading.ErrorCounts
		for _, dimm := range c.DIMMs {
			count("The DIMM "+dimm.Label, dimm, reading.ErrorCounts{})
			named.Uncorrectable += max(dimm.Uncorrectable, 0)
			named.Corrected += max(dimm.Corrected, 0)
		}
		count("A DIMM of the memory controller "+c.Name, c.ErrorCounts, named)
	}
}

// checkMemoryBalance notes a socket or a NUMA node with less memory than another, which is how a
// DIMM shows that the firmware has switched off.
func checkMemoryBalance(r *Report, m *machine) {
	byPackage, byNode := map[int64]int64{}, map[int64]int64{}
	var empty []string
	for _, node := range schema.Devices(m.Features, schema.NUMA) {
		size := node.Int("memory_bytes")
		if node.Int("cpu_count") <= 0 || size < 0 {
			continue
		}
		if size == 0 {
			empty = append(empty, node.Elements[schema.ElemID])
		}
		byNode[node.Int(schema.ElemID)] = size
		if id := node.Int("package"); id >= 0 {
			byPackage[id] += size
		}
	}
	message := cmp.Or(
		uneven("sockets", "package", byPackage),
		words.If(len(empty) > 0, "Some NUMA nodes have CPUs but no memory: "+strings.Join(empty, ", ")+"."),
		uneven("NUMA nodes", "node", byNode))
	if message != "" {
		r.add(newFinding(schema.CheckMemoryUneven, schema.Note, memoryDevice, message))
	}
}

// uneven describes sizes, by id, that differ by a DIMM or more. It is "" if they do not.
func uneven(parts, part string, sizes map[int64]int64) string {
	sorted := slices.Sorted(maps.Values(sizes))
	if len(sorted) < 2 {
		return ""
	}
	// The kernel and firmware keep a few GiB of one node. One DIMM is 6% of 16, and 4% of 24.
	most := sorted[len(sorted)-1]
	if gap := most - sorted[0]; gap <= max(3<<30, min(most/20, 24<<30)) || gap <= most/30 {
		return ""
	}
	var each []string
	for _, id := range slices.Sorted(maps.Keys(sizes)) {
		each = append(each, fmt.Sprintf("%s %d has %s", part, id, words.MemorySize(sizes[id])))
	}
	return "Memory is uneven across " + parts + ": " + strings.Join(each, ", ") + "."
}
