package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nodeslice/nodeslice/internal/host/sysfs"
	"github.com/nodeslice/nodeslice/internal/machine/diff"
	"github.com/nodeslice/nodeslice/internal/machine/words"
	"github.com/nodeslice/nodeslice/internal/schema"
)

// changeLines puts changes into words. Devices that came or went are first, since
// they explain the rest.
func changeLines(changes []diff.Change) []string {
	var devices, others []string
	for _, c := range changes {
		part := words.Join(" ", c.Kind, c.Device, words.If(c.Model != "", "("+c.Model+")"))
		if c.Device == "" && c.Change != diff.Changed {
			part = "the feature " + c.Feature
		}
		switch c.Change {
		case diff.Changed:
			others = append(others, part+": "+elementChanges(c.Elements))
		case diff.Added:
			devices = append(devices, "Also has "+part)
		default:
			devices = append(devices, "Lacks "+part)
		}
	}
	return append(devices, others...)
}

func elementChanges(changes []diff.ElementChange) string {
	var parts []string
	for _, e := range changes {
		switch {
		case e.To == nil:
			parts = append(parts, "no "+e.Name)
		case e.From == nil:
			parts = append(parts, e.Name+" is "+spell(e.Name, *e.To))
		default:
			to, from := spell(e.Name, *e.To), spell(e.Name, *e.From)
			if to == from { // the difference was lost in rounding
				to, from = *e.To, *e.From
			}
			parts = append(parts, e.Name+" is "+to+" instead of "+from)
		}
	}
	return strings.Join(parts, "; ")
}

// spell gives a number of bytes its unit.
func spell(element, value string) string {
	return cmp.Or(words.If(strings.HasSuffix(element, "_bytes"), words.MemorySize(sysfs.ParseInt(value))), value)
}

// changesHardware is false for a device whose health has changed.
func changesHardware(change diff.Change) bool {
	return !slices.ContainsFunc(change.Elements, func(e diff.ElementChange) bool { return e.Name == schema.ElemHealth })
}
