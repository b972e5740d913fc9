package check

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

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
	c := comparison{r, "the spec"}
	c.processors(m.Spec, NewSpec(m.Features))
	for _, section := range m.Spec.sections() {
		if _, ok := m.Features.Instances[section.feature]; ok {
			c.devices(section, unitsOf(m.Features, section.feature))
		} else if len(*section.groups) > 0 {
			r.hold("", section.feature+" could not be read", section.missing, schema.CheckSpec)
		}
	}
}

// comparison adds to a report how a machine differs from a standard, which it names.
type comparison struct {
	*Report
	standard string
}

func (c comparison) differs(severity schema.Severity, device, part, format string, args ...any) {
	found := newFinding(schema.CheckSpec, severity, device, fmt.Sprintf(format, args...))
	found.Part = part
	c.add(found)
}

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
	amount(memoryDevice, "", want.MemoryBytes, has.MemoryBytes, want.MemoryBytes/20, func(n int64) string { return words.MemorySize(n) + " of memory" })
}

// identity returns what says which product a device is, as against how it is set up.
func (m Make) identity() Make {
	if m.IDs != "" {
		return Make{IDs: m.IDs, Function: m.Function}
	}
	return Make{Model: m.Model, Function: m.Function, SizeBytes: m.SizeBytes}
}

// includes reports whether a device is the product that an identity names.
func (m Make) includes(u Make) bool {
	return cmp.Or(m.IDs, u.IDs) == u.IDs && cmp.Or(m.Model, u.Model) == u.Model &&
		cmp.Or(m.Function, u.Function) == u.Function && cmp.Or(m.SizeBytes, u.SizeBytes) == u.SizeBytes
}

// label names a product for a person.
func (m Make) label() string {
	return words.Join(" ", m.Model, words.If(m.IDs != "", "("+m.IDs+")"), words.If(m.SizeBytes > 0, "of "+words.DiskSize(m.SizeBytes)),
		words.If(m.Function != "" && m.Function != "0", "function "+m.Function))
}

func (c comparison) devices(s section, units []unit) {
	lost := map[string]int{}
	for _, groups := range groupBy(*s.groups, func(g Group) Make { return g.identity() }) {
		var mine []unit
		units = slices.DeleteFunc(units, func(u unit) bool {
			if groups[0].identity().includes(u.Make) {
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
			lost[device]++
			found := newFinding(s.missing, schema.Failed, device, message)
			found.IDs, found.Part = groups[0].IDs, strconv.Itoa(lost[device])
			c.add(found)
		}
		if len(mine) > want {
			c.differs(schema.Note, device, "count "+groups[0].Function, "%s", message)
		}
		c.setUp(groups, mine, want-len(mine))
	}
	for _, extra := range groupBy(units, func(u unit) Make { return u.identity() }) {
		if u := extra[0]; len(*s.groups) > 0 {
			c.differs(schema.Note, cmp.Or(u.IDs, u.Model, s.key), "count "+u.Function, "The machine has %s, and %s does not.", u.label(), c.standard)
		}
	}
}

// setUp compares the devices of one product with the groups that ask for it, of which
// so many are known to be missing.
func (c comparison) setUp(groups []Group, units []unit, missing int) {
	// The groups that ask for more choose first.
	slices.SortStableFunc(groups, func(a, b Group) int {
		return cmp.Or(cmp.Compare(b.PortMbps, a.PortMbps), cmp.Compare(b.LinkWidth, a.LinkWidth), cmp.Compare(b.LinkSpeedMTs, a.LinkSpeedMTs))
	})
	short := make([]int, len(groups))
	for i, g := range groups {
		short[i] = g.Count
		units = slices.DeleteFunc(units, func(u unit) bool {
			taken := short[i] > 0 && len(c.shortfalls(g.Make, u)) == 0
			if taken {
				short[i]--
			}
			return taken
		})
	}
	for i, g := range groups {
		excused := min(short[i], max(missing, 0))
		if missing -= excused; short[i] == excused {
			continue
		}
		for _, u := range units {
			for _, found := range c.shortfalls(g.Make, u) {
				// Of two ports without a link, nothing says which should have had one.
				if len(groups) > 1 && u.PortMbps == 0 && found.Part == "port" {
					found.Device, found.Affects = cmp.Or(u.IDs, u.Model), nil
					found.Message = fmt.Sprintf("Fewer ports of %s have a link than in %s.", g.label(), c.standard)
				}
				c.add(found)
			}
		}
	}
}

// shortfalls returns the ways in which a device is less than it should be.
func (c comparison) shortfalls(want Make, u unit) []Finding {
	var found []Finding
	add := func(part string, severity schema.Severity, has, want string) {
		f := aboutDevice(u.device, schema.CheckSpec, severity, "%s has %s, and in %s it has %s.", has, c.standard, want)
		f.Part = part
		found = append(found, f)
	}
	unsure := slices.ContainsFunc(c.Gaps, func(g Gap) bool {
		return g.Check == schema.CheckLinkNarrow && g.Why != "" && g.Device != "" && g.Device == u.device.PCIFunction()
	})
	if u.LinkWidth > 0 && u.LinkWidth < want.LinkWidth && !unsure {
		add("width", schema.Degraded, words.Count(u.LinkWidth, "lane"), strconv.FormatInt(want.LinkWidth, 10))
	}
	if u.LinkSpeedMTs > 0 && u.LinkSpeedMTs < want.LinkSpeedMTs {
		add("speed", schema.Degraded, "a link of "+gts(u.LinkSpeedMTs), gts(want.LinkSpeedMTs))
	}
	// A port whose state is not known may have been passed to a guest or a pod.
	if state := u.device.Elements[schema.ElemPortState]; u.PortMbps == 0 && want.PortMbps > 0 && state == "down" {
		add("port", schema.Failed, "no link", "one of "+words.Speed(want.PortMbps))
	} else if u.PortMbps > 0 && u.PortMbps < want.PortMbps {
		add("port", schema.Degraded, "a port at "+words.Speed(u.PortMbps), words.Speed(want.PortMbps))
	}
	if want.Firmware != "" && u.Firmware != "" && u.Firmware != want.Firmware {
		add("firmware", schema.Degraded, "the firmware "+u.Firmware, want.Firmware)
	}
	return found
}
