package diff

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/nodeslice/nodeslice/internal/host/sysfs"
	"github.com/nodeslice/nodeslice/internal/schema"
)

// The kinds of change.
const (
	Added   = "added"
	Removed = "removed"
	Changed = "changed"
)

// Change is a device or a feature that came, went or changed.
type Change struct {
	Change  string `json:"change"`
	Feature string `json:"feature"`
	// Device is the identity of an instance, such as its PCI address.
	Device   string          `json:"device,omitempty"`
	Kind     string          `json:"kind"`
	Model    string          `json:"model,omitempty"`
	Elements []ElementChange `json:"elements,omitempty"`

	flags bool
	// address is the PCI function that the device is, or is the only device on.
	address string
}

// ElementChange has no From if the element came, and no To if it went.
type ElementChange struct {
	Name string  `json:"name"`
	From *string `json:"from,omitempty"`
	To   *string `json:"to,omitempty"`
}

// changes lists what it takes to get from one machine to the other.
func (c *Comparison) changes(from, to machine) []Change {
	all := maps.Clone(to)
	maps.Copy(all, from)
	var changes []Change
	for _, k := range slices.SortedFunc(maps.Keys(all), compareKeys) {
		before, inFrom := from[k]
		after, inTo := to[k]
		// A feature that one side lacks, as when a source did not run, is one change.
		_, fromHasFeature := from[key{feature: k.feature, shape: k.shape}]
		_, toHasFeature := to[key{feature: k.feature, shape: k.shape}]
		change := describe(k, all[k])
		switch {
		case k.device != "" && (!fromHasFeature || !toHasFeature):
			continue
		case !c.exact && k.feature == schema.DIMM && fromHasFeature != toHasFeature:
			continue // it takes root to read them, and the first release did not
		case !inTo:
			change.Change = Removed
		case !inFrom:
			change.Change = Added
		default:
			change.Change, change.Elements = Changed, c.elementChanges(k, before, after)
			if len(change.Elements) == 0 {
				continue
			}
		}
		changes = append(changes, change)
	}
	if c.exact {
		return changes
	}
	return withoutRepeats(changes)
}

func compareKeys(a, b key) int {
	return cmp.Or(strings.Compare(a.feature, b.feature), cmp.Compare(a.shape, b.shape), sysfs.Compare(a.device, b.device), a.repeat-b.repeat)
}

func describe(k key, elements map[string]string) Change {
	d := schema.Device{Feature: k.feature, Elements: elements}
	change := Change{Feature: k.feature, Device: k.device, Kind: d.Kind(), flags: k.shape == schema.Flags}
	if k.device == "" {
		return change
	}
	change.Model = d.Model()
	if change.Model == "" && schema.Own(k.feature) {
		change.Model = d.PCIIDs()
	}
	// On other buses, a disk can come and go while its controller stays.
	if bus := elements["bus"]; k.feature != schema.Disk || bus == "nvme" || bus == "virtio" {
		change.address = d.PCIFunction()
	}
	return change
}

func (c *Comparison) elementChanges(k key, before, after map[string]string) []ElementChange {
	if maps.Equal(before, after) {
		return nil
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(names)
	var changes []ElementChange
	for _, name := range slices.Compact(names) {
		from, had := before[name]
		to, has := after[name]
		if had == has && from == to || c.ignored(k, name) || !had && c.newlyKnown(k, name, after) || c.approximate(k, name) && near(from, to) {
			continue
		}
		change := ElementChange{Name: name}
		if had {
			change.From = &from
		}
		if has {
			change.To = &to
		}
		changes = append(changes, change)
	}
	return changes
}

// withoutRepeats drops the changes of hw.pci that another feature also reports, so
// that a lost GPU is one line, its audio function included.
func withoutRepeats(changes []Change) []Change {
	type fact struct{ change, address, element string }
	card := func(c Change) string { return strings.TrimRight(c.address, "01234567") }
	elsewhere := map[fact]bool{}
	for _, c := range changes {
		if c.Feature == schema.PCI || c.address == "" {
			continue
		}
		elsewhere[fact{c.Change, card(c), ""}] = true
		for _, element := range c.Elements {
			elsewhere[fact{c.Change, c.address, element.Name}] = true
		}
	}
	var kept []Change
	for _, c := range changes {
		if c.Feature == schema.PCI && c.Change == Changed {
			c.Elements = slices.DeleteFunc(c.Elements, func(e ElementChange) bool { return elsewhere[fact{Changed, c.address, e.Name}] })
			if len(c.Elements) == 0 {
				continue
			}
		} else if c.Feature == schema.PCI && elsewhere[fact{c.Change, card(c), ""}] {
			continue
		}
		kept = append(kept, c)
	}
	return kept
}
