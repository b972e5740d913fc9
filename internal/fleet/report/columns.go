package report

import (
	"cmp"

	"github.com/nodeslice/nodeslice/internal/machine/view"
	"github.com/nodeslice/nodeslice/internal/machine/words"
	"github.com/nodeslice/nodeslice/internal/schema"
)

// definition says what one table shows.
type definition struct {
	id, title string
	// subjects returns what a machine has a row for.
	subjects func(view.Machine) []view.Elements
	columns  []column
}

// column says how to fill a column. The page leaves out one that stays empty.
type column struct {
	Title string `json:"title"`
	// Kind tells page.js how to sort and show the column. Without one, it is text
	// that stays on one line.
	Kind string `json:"kind,omitempty"`
	cell func(view.Elements) cell
}

// The kinds of column.
const (
	kindProse  = "prose"  // text that may wrap
	kindNumber = "number" // sorted by key
	kindState  = "state"  // sorted by key, and coloured
)

func definitions() []definition {
	address, slot := element("Address", schema.ElemAddress), element("Slot", schema.ElemSlot)
	model, link := prose("Model", view.Elements.ShortProduct), computed("Link", view.Elements.Link)
	numa, health := number("NUMA", schema.ElemNUMANode), stateColumn("Health", schema.ElemHealth)
	driver := computed("Driver", func(e view.Elements) string {
		return words.Join(" ", e.Get(schema.ElemDriver), e.Get("driver_version"))
	})
	firmware := element("Firmware", "firmware_version")
	return []definition{
		{"machines", "Machines", machineRow, []column{
			stateColumn("State", "state"), proseElement("Product", "product"), proseElement("CPU", "cpu"), number("Cores", "cores"),
			amount("Memory", "memory", words.MemorySize), number("GPUs", "gpus"), proseElement("Accelerators", "accelerators"),
			number("Ports", "ports"), number("Disks", "disks"), element("Firmware", "firmware"),
		}},
		{"findings", "Findings", findingRows, []column{
			stateColumn("Severity", "severity"), element("Check", "check"), element("Device", "device"), proseElement("Message", "message"),
		}},
		{"accelerators", "GPUs and other accelerators", func(m view.Machine) []view.Elements { return m.Accelerators }, []column{
			computed("Device", view.Elements.Label), element("Kind", schema.ElemKind), health, model,
			{"Memory", kindNumber, func(e view.Elements) cell { return cell{words.MemorySize(e.OwnMemory()), e.OwnMemory()} }},
			element("Architecture", "architecture"), driver, link, numa, slot,
		}},
		{"nics", "Network ports", func(m view.Machine) []view.Elements { return m.NICs }, []column{
			address, element("Name", schema.ElemName), health, model, amount("Speed", "speed_mbps", words.Speed),
			element("State", schema.ElemPortState), element("RDMA", "rdma_device"), driver, firmware, link, numa, slot,
		}},
		{"disks", "Disks", func(m view.Machine) []view.Elements { return m.Disks }, []column{
			element("Name", schema.ElemName), proseElement("Model", schema.ElemModel), amount("Size", "size_bytes", words.DiskSize),
			element("Bus", "bus"), computed("Medium", view.Elements.Medium), firmware, numa, slot,
		}},
		{"dimms", "DIMMs", func(m view.Machine) []view.Elements { return m.DIMMs }, []column{
			element("Locator", "locator"), amount("Size", "size_bytes", words.MemorySize), element("Type", "type"),
			number("MT/s", "speed_mts"), element("Part", "part_number"),
		}},
	}
}

// machineRow gathers what the table of machines shows from several features.
func machineRow(m view.Machine) []view.Elements {
	return []view.Elements{{
		"state": state(m), "product": m.Product(), "firmware": m.System["firmware_version"],
		"cpu": m.Processors(), "cores": m.CPU["cores"], "memory": m.Memory["total_bytes"],
		"gpus": m.Summary["gpus"], "accelerators": shorten(cmp.Or(view.Products(m.GPUs()), view.Products(m.Accelerators))),
		"ports": m.Summary["nics"], "disks": m.Summary["disks"],
	}}
}

func findingRows(m view.Machine) []view.Elements {
	var rows []view.Elements
	for _, f := range m.Findings {
		rows = append(rows, view.Elements{"severity": string(f.Severity), "check": f.Check, "device": f.Device, "message": f.Message})
	}
	return rows
}

func computed(title string, value func(view.Elements) string) column {
	return column{Title: title, cell: func(e view.Elements) cell { return cell{text: value(e)} }}
}

func element(title, name string) column {
	return computed(title, func(e view.Elements) string { return e.Get(name) })
}

func prose(title string, value func(view.Elements) string) column {
	c := computed(title, value)
	c.Kind = kindProse
	return c
}

func proseElement(title, name string) column {
	return prose(title, func(e view.Elements) string { return e.Get(name) })
}

func number(title, name string) column {
	return column{title, kindNumber, func(e view.Elements) cell { return cell{e.Get(name), e.Int(name)} }}
}

// amount is a number that is shown with its unit.
func amount(title, name string, spell func(int64) string) column {
	return column{title, kindNumber, func(e view.Elements) cell { return cell{spell(e.Int(name)), e.Int(name)} }}
}

// stateColumn sorts the worst first.
func stateColumn(title, name string) column {
	return column{title, kindState, func(e view.Elements) cell { return cell{e.Get(name), -int64(schema.Severity(e[name]).Rank())} }}
}
