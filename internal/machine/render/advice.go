package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nodeslice/nodeslice/internal/schema"
)

// advice lists what deserves a look.
func (s Screen) advice(m machine) string {
	items := slices.Concat(m.deviceAdvice(), m.memoryAdvice())
	if vfs := m.summary.int("sriov_vfs"); vfs > 0 && m.system["iommu"] == "false" {
		items = append(items, fmt.Sprintf("The IOMMU is off with %s enabled, so none can be passed to a VM or to DPDK.", count(vfs, "VF")))
	}
	if len(items) == 0 {
		return ""
	}
	out := s.paint(yellow, "Worth a look") + "\n"
	for _, item := range items {
		out += wrap("- ", item, s.columns())
	}
	return out
}

func (m machine) deviceAdvice() []string {
	// In the other classes a missing driver or a narrow slot is common and harmless.
	storage := slices.DeleteFunc(m.otherPCI(), func(e elements) bool {
		return !strings.HasPrefix(e[schema.ElemClass], "01") && e[schema.ElemHealth] == schema.HealthOK || e[schema.ElemPhysFn] != ""
	})
	// Many captures record no drivers at all.
	knowsDrivers := slices.ContainsFunc(slices.Concat(m.pci, m.accelerators, m.nics), func(e elements) bool { return e[schema.ElemDriver] != "" })

	var items []string
	said := map[string]bool{}
	for _, e := range slices.Concat(m.accelerators, m.nics, storage) {
		// The functions of a card share its link, and mostly its fate.
		card, _, _ := strings.Cut(cmp.Or(e.get(schema.ElemAddress), e.label()), ".")
		for _, problem := range []string{linkProblem(e), healthProblem(e), when(knowsDrivers && e[schema.ElemDriver] == "" && e[schema.ElemAddress] != "", "has no driver")} {
			if problem != "" && !said[card+problem] {
				said[card+problem] = true
				items = append(items, join(" ", cmp.Or(e.get(schema.ElemAddress), e.label()), when(product(e) != "", "("+product(e)+")"), problem+"."))
			}
		}
	}
	return items
}

func linkProblem(e elements) string {
	used, has := e.int("link_width"), e.int("max_link_width")
	switch {
	case e[schema.ElemHealthReason] == schema.ReasonLinkNarrow:
		return fmt.Sprintf("uses %d of its %d PCIe lanes, though its port has more: check the seating and the riser", used, has)
	case used > 0 && used < has:
		return fmt.Sprintf("uses %d of its %d PCIe lanes, as its port has no more", used, has)
	}
	return ""
}

func healthProblem(e elements) string {
	ok := cmp.Or(e[schema.ElemHealth], schema.HealthOK) == schema.HealthOK || e[schema.ElemHealthReason] == schema.ReasonLinkNarrow
	return when(!ok, "is "+join(": ", e.get(schema.ElemHealth), e.get(schema.ElemHealthReason)))
}

func (m machine) memoryAdvice() []string {
	var items []string
	byPackage := map[int64]int64{}
	for _, node := range m.nodes {
		if node.int("cpu_count") <= 0 || node.int("memory_bytes") < 0 {
			continue
		}
		if node.int("memory_bytes") == 0 {
			items = append(items, node.say("NUMA node %s has CPUs but no memory.", "id"))
		}
		if id := node.int("package"); id >= 0 {
			byPackage[id] += node.int("memory_bytes")
		}
	}
	sizes := slices.Sorted(maps.Values(byPackage))
	if len(sizes) < 2 {
		return items
	}
	// The kernel and firmware keep a few GiB of one node. One DIMM of sixteen is 6%.
	most := sizes[len(sizes)-1]
	if gap := most - sizes[0]; gap > most/20 && gap > 3<<30 {
		var parts []string
		for _, id := range slices.Sorted(maps.Keys(byPackage)) {
			parts = append(parts, fmt.Sprintf("package %d has %s", id, memorySize(byPackage[id])))
		}
		items = append(items, "Memory is uneven across sockets: "+strings.Join(parts, ", ")+".")
	}
	return items
}
