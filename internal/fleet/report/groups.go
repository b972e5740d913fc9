package report

import (
	"cmp"
	"html/template"
	"slices"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/machine/diff"
	"github.com/nodeslice/nodeslice/internal/machine/picture"
	"github.com/nodeslice/nodeslice/internal/machine/view"
	"github.com/nodeslice/nodeslice/internal/machine/words"
	"github.com/nodeslice/nodeslice/internal/schema"
)

// members is what is kept of a group's machines.
type members struct {
	first nfd.Features
	// states counts them by state. They can differ in it, as by a DIMM's errors.
	states map[string]int
}

// groups is what the page says about the groups of like machines.
type groups struct {
	GroupCount int
	// Groups has the largest, and MoreGroups counts the others.
	Groups     []*group
	MoreGroups int
	// Odd has the first groups whose hardware differs from that of more machines of
	// their type, and OddMachines counts the machines of all such groups.
	Odd         []*group
	OddMachines int
	// Undrawn counts the groups for whose picture there was no room.
	Undrawn int
}

// group is machines with the same hardware.
type group struct {
	Number int
	// Title names the type of machine, and Parts lists what is in it.
	Title  string
	Parts  []part
	Nodes  excerpt
	States map[string]int
	// Changes leads from the group with the number Baseline to this one. Variant is true
	// if that group is of the same type of machine, or differs in little.
	Baseline int
	Changes  excerpt
	Variant  bool
	// Picture shows the first of the nodes.
	Picture template.HTML
}

// part is one line of a group's description.
type part struct{ Name, Value string }

// describeGroups takes the groups in the order in which they are numbered.
func describeGroups(sorted []*diff.Group, membersOf map[*diff.Group]members) groups {
	all := groups{GroupCount: len(sorted), MoreGroups: max(len(sorted)-maxGroups, 0)}
	numberByNode, types := map[string]int{}, make([]string, len(sorted))
	room := maxPictureBytes
	for i, compared := range sorted {
		m := view.New(membersOf[compared].first)
		numberByNode[compared.Nodes[0]], types[i] = i+1, words.Join("\n", m.Product(), m.Processor())
		g := &group{
			Number: i + 1, Title: cmp.Or(m.Product(), m.Processor(), "Machine"), States: membersOf[compared].states, Parts: partsOf(m),
			Nodes: excerptOf(compared.Nodes, maxNames), Baseline: numberByNode[compared.ComparedWith],
			Changes: excerptOf(changeLines(compared.Changes), maxChanges),
		}
		base := g.Baseline - 1
		g.Variant = base >= 0 && g.Changes.Total > 0 && (types[i] != "" && types[i] == types[base] || g.Changes.Total <= fewChanges)
		// A machine that differs only in its health is listed with its findings already.
		if g.Variant && rare(compared, sorted[base]) && slices.ContainsFunc(compared.Changes, changesHardware) {
			all.OddMachines += len(compared.Nodes)
			if len(all.Odd) < maxOdd && i < maxGroups {
				all.Odd = append(all.Odd, g)
			}
		}
		if i >= maxGroups {
			continue
		}
		all.Groups = append(all.Groups, g)
		if room > 0 {
			// The picture has escaped all text from the machine.
			g.Picture = template.HTML(picture.Inline(compared.Nodes[0], membersOf[compared].first))
			room -= len(g.Picture)
		} else {
			all.Undrawn++
		}
	}
	all.Undrawn += all.MoreGroups
	return all
}

// fewChanges is the number of differences up to which two machines count as one type.
const fewChanges = 3

// rare reports whether a variant is more likely a mishap than a second configuration.
func rare(variant, usual *diff.Group) bool {
	n, others := len(variant.Nodes), len(usual.Nodes)
	return n == 1 && others > 1 || 5*n <= others
}

func partsOf(m view.Machine) []part {
	others := slices.DeleteFunc(slices.Clone(m.Accelerators), func(e view.Elements) bool { return e[schema.ElemKind] == "gpu" })
	var disks []string
	for _, disk := range m.Disks {
		disks = append(disks, words.Join(" ", words.DiskSize(disk.Int("size_bytes")), disk.Get("bus")))
	}
	parts := []part{
		{"CPU", words.Join(", ", m.Processors(), words.Count(m.CPU.Int("cores"), "core"))},
		{"Memory", words.Join(", ", words.MemorySize(m.Memory.Int("total_bytes")), m.Modules())},
		{"GPUs", view.Products(m.GPUs())},
		{"Accelerators", view.Products(others)},
		{"Network ports", view.Products(m.NICs)},
		{"Disks", words.Tally(disks)},
	}
	for i := range parts {
		parts[i].Value = shorten(parts[i].Value)
	}
	return slices.DeleteFunc(parts, func(p part) bool { return p.Value == "" })
}
