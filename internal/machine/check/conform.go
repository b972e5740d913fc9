package check

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/nodeslice/nodeslice/internal/host/reading"
	"github.com/nodeslice/nodeslice/internal/machine/words"
	"github.com/nodeslice/nodeslice/internal/schema"
)

// IsLoss reports whether the finding is about a device that is missing. There is one
// for each such device.
func (f Finding) IsLoss() bool {
	return f.Check == schema.CheckMissingAccelerator || f.Check == schema.CheckMissingNIC || f.Check == schema.CheckMissingDisk
}

// CountLosses counts the missing devices. A disk that both the spec and the agent miss
// goes by its model in one and by its ids in the other, and still counts once.
func CountLosses(findings []Finding) int {
	total := 0
	for _, kind := range groupBy(findings, func(f Finding) string { return f.Check }) {
		if kind[0].IsLoss() {
			byIDs := countIf(kind, func(f Finding) bool { return f.IDs != "" })
			total += max(byIDs, len(kind)-byIDs)
		}
	}
	return total
}

// checkSpec holds the machine to its spec. What is missing has failed.
func checkSpec(r *Report, m *machine) {
	if m.Spec == nil {
		return
	}
	c := comparison{Report: r, standard: "the spec", bus: m.Bus, drives: drivesOf(m.Features)}
	c.processors(m.Spec, NewSpec(m.Features, nil))
	_, pci := m.Features.Instances[schema.PCI]
	_, accelerators := m.Features.Instances[schema.Accelerator]
	for _, section := range m.Spec.sections() {
		// NICs and disks are listed even without the bus, but not all of them.
		if _, ok := m.Features.Instances[section.feature]; ok && (m.Bus != nil || pci || accelerators) {
			c.devices(section, unitsOf(m.Features, r.Uplinks, section.feature))
		} else if len(*section.groups) > 0 {
			r.hold("", section.feature+" could not be read", section.missing, schema.CheckSpec)
		}
	}
}

// comparison adds to a report how a machine differs from a standard, which it names.
type comparison struct {
	*Report
	standard string
	// bus may be nil.
	bus    *reading.Bus
	drives []drive
}

func (c comparison) differs(severity schema.Severity, device, part, format string, args ...any) {
	found := newFinding(schema.CheckSpec, severity, device, fmt.Sprintf(format, args...))
	found.Part = part
	c.add(found)
}

// memorySlack is by how much the memory of like machines may differ.
func memorySlack(bytes int64) int64 { return bytes / 20 }

// processors compares the processors and the memory.
func (c comparison) processors(want *Spec, has Spec) {
	if want.CPU != (CPUSpec{}) && has.CPU == (CPUSpec{}) || want.MemoryBytes > 0 && has.MemoryBytes == 0 {
		c.hold("", "the processors or the memory could not be read", schema.CheckSpec)
	}
	if want.CPU.Model != "" && has.CPU.Model != "" && has.CPU.Model != want.CPU.Model {
		c.differs(schema.Failed, "cpu", "model", "The processor is %s, and that of %s is %s.", has.CPU.Model, c.standard, want.CPU.Model)
	}
	amount := func(device, part string, want, has, slack int64, spell func(int64) string) {
		if want == 0 || has == 0 || has >= want-slack && has <= want+slack {
			return
		}
		severity := schema.Note
		if has < want {
			severity = schema.Failed
		}
		c.differs(severity, device, part, "The machine has %s, and %s has %s.", spell(has), c.standard, spell(want))
	}
	amount("cpu", "packages", want.CPU.Packages, has.CPU.Packages, 0, func(n int64) string { return words.Count(n, "processor") })
	amount("cpu", "cores", want.CPU.Cores, has.CPU.Cores, 0, func(n int64) string { return words.Count(n, "core") })
	amount(memoryDevice, "", want.MemoryBytes, has.MemoryBytes, memorySlack(want.MemoryBytes), func(n int64) string { return words.MemorySize(n) + " of memory" })
}

// identity returns what says which product a device is, as against how it is set up.
func (p Product) identity() Product {
	if p.IDs != "" {
		return Product{IDs: p.IDs, Function: p.Function}
	}
	return Product{Model: p.Model, Function: p.Function, SizeBytes: p.SizeBytes}
}

// precision counts what an identity says.
func (p Product) precision() int {
	return countIf([]bool{p.IDs != "", p.Model != "", p.Function != "", p.SizeBytes != 0}, func(given bool) bool { return given })
}

// includes reports whether a device is the product that an identity names.
func (p Product) includes(u Product) bool {
	return cmp.Or(p.IDs, u.IDs) == u.IDs && cmp.Or(p.Model, u.Model) == u.Model &&
		cmp.Or(p.Function, u.Function) == u.Function && cmp.Or(p.SizeBytes, u.SizeBytes) == u.SizeBytes
}

// label names a product for a person.
func (p Product) label() string {
	return words.Join(" ", p.Model, words.If(p.IDs != "", "("+p.IDs+")"), words.If(p.SizeBytes > 0, "of "+words.DiskSize(p.SizeBytes)),
		words.If(p.Function != "" && p.Function != "0", "function "+p.Function))
}

func (c comparison) devices(s section, units []unit) {
	lost, spare := map[string]int{}, &spareDrives{}
	if s.feature == schema.Disk {
		spare = newSpareDrives(c.drives, units, *s.groups)
	}
	products := groupBy(*s.groups, func(g Group) Product { return g.identity() })
	// A group that takes any device must not take those that another one names.
	slices.SortStableFunc(products, func(a, b []Group) int { return b[0].identity().precision() - a[0].identity().precision() })
	for _, groups := range products {
		var mine []unit
		units = slices.DeleteFunc(units, func(u unit) bool {
			if groups[0].identity().includes(u.Product) {
				mine = append(mine, u)
				return true
			}
			return false
		})
		want := 0
		for _, g := range groups {
			want += g.Count
		}
		device := cmp.Or(groups[0].IDs, groups[0].Model, s.key)
		message := fmt.Sprintf("The machine has %d of %s, and %s has %d.", len(mine), cmp.Or(groups[0].label(), "them"), c.standard, want)
		for range want - len(mine) {
			if c.explainMissingDisk(spare, groups[0].identity(), mine) {
				continue
			}
			lost[device]++
			found := newFinding(s.missing, schema.Failed, device, message)
			found.IDs, found.Part = groups[0].IDs, strconv.Itoa(lost[device])
			c.add(found)
		}
		if len(mine) > want {
			c.differs(schema.Note, device, "count "+groups[0].Function, "%s", message)
		}
		c.settings(groups, mine, want-len(mine))
	}
	for _, extra := range groupBy(units, func(u unit) Product { return u.identity() }) {
		if u := extra[0]; len(*s.groups) > 0 {
			c.differs(schema.Note, cmp.Or(u.IDs, u.Model, s.key), "count "+u.Function, "The machine has %s, and %s does not.", u.label(), c.standard)
		}
	}
}
