package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nodeslice/nodeslice/internal/machine/view"
	"github.com/nodeslice/nodeslice/internal/machine/words"
	"github.com/nodeslice/nodeslice/internal/schema"
)

// advice lists what deserves a look.
func (s Screen) advice(m view.Machine) string {
	items := slices.Concat(deviceAdvice(m), memoryAdvice(m))
	if vfs := m.Summary.Int("sriov_vfs"); vfs > 0 && m.System["iommu"] == "false" {
		items = append(items, fmt.Sprintf("The IOMMU is off with %s enabled, so none can be passed to a VM or to DPDK.", words.Count(vfs, "VF")))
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

func deviceAdvice(m view.Machine) []string {
	// In the other classes a missing driver or a narrow slot is common and harmless.
	storage := slices.DeleteFunc(m.OtherPCI(), func(e view.Elements) bool {
		return !strings.HasPrefix(e[schema.ElemClass], "01") && e[schema.ElemHealth] == schema.HealthOK || e[schema.ElemPhysFn] != ""
	})
	// Many captures record no drivers at all.
	knowsDrivers := slices.ContainsFunc(slices.Concat(m.PCI, m.Accelerators, m.NICs), func(e view.Elements) bool { return e[schema.ElemDriver] != "" })

	var items []string
	said := map[string]bool{}
	for _, e := range slices.Concat(m.Accelerators, m.NICs, storage) {
		// The functions of a card share its link, and mostly its fate.
		card, _, _ := strings.Cut(cmp.Or(e.Get(schema.ElemAddress), e.Label()), ".")
		for _, problem := range []string{linkProblem(e), healthProblem(e), words.If(knowsDrivers && e[schema.ElemDriver] == "" && e[schema.ElemAddress] != "", "has no driver")} {
			if problem != "" && !said[card+problem] {
				said[card+problem] = true
				items = append(items, words.Join(" ", cmp.Or(e.Get(schema.ElemAddress), e.Label()), words.If(e.Product() != "", "("+e.Product()+")"), problem+"."))
			}
		}
	}
	return items
}

func linkProblem(e view.Elements) string {
	used, has := e.Int("link_width"), e.Int("max_link_width")
	switch {
	case e[schema.ElemHealthReason] == schema.CheckLinkNarrow:
		return fmt.Sprintf("uses %d of its %d PCIe lanes, though its port has more: check the seating and the riser", used, has)
	case used > 0 && used < has:
		return fmt.Sprintf("uses %d of its %d PCIe lanes, as its port has no more", used, has)
	}
	return ""
}

func healthProblem(e view.Elements) string {
	ok := cmp.Or(e[schema.ElemHealth], schema.HealthOK) == schema.HealthOK || e[schema.ElemHealthReason] == schema.CheckLinkNarrow
	return words.If(!ok, "is "+words.Join(": ", e.Get(schema.ElemHealth), e.Get(schema.ElemHealthReason)))
}

func memoryAdvice(m view.Machine) []string {
	var items []string
	byPackage := map[int64]int64{}
	for _, node := range m.NUMANodes {
		if node.Int("cpu_count") <= 0 || node.Int("memory_bytes") < 0 {
			continue
		}
		if node.Int("memory_bytes") == 0 {
			items = append(items, node.Say("NUMA node %s has CPUs but no memory.", "id"))
		}
		if id := node.Int("package"); id >= 0 {
			byPackage[id] += node.Int("memory_bytes")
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
			parts = append(parts, fmt.Sprintf("package %d has %s", id, words.MemorySize(byPackage[id])))
		}
		items = append(items, "Memory is uneven across sockets: "+strings.Join(parts, ", ")+".")
	}
	return items
}
