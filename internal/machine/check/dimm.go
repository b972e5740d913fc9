package check

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/nodeslice/nodeslice/internal/machine/words"
	"github.com/nodeslice/nodeslice/internal/schema"
)

// checkDIMMs notes a DIMM that is slower or smaller than most others of its type.
func checkDIMMs(r *Report, m *machine) {
	if m.Features.Attributes[schema.System].Elements["virtual"] == "true" {
		return // a guest's DIMMs are made up, and the last has whatever memory is left
	}
	dimms := schema.Devices(m.Features, schema.DIMM)
	if len(dimms) == 0 {
		r.skip("the DIMMs are unknown: that takes SMBIOS, which only root can read, or an EDAC driver", schema.CheckOddDIMM)
		return
	}
	for _, likes := range groupBy(dimms, func(d schema.Device) string { return d.Elements["type"] }) {
		// Half of the DIMMs may be smaller by design, to fill each channel alike.
		// Half of them being slower is a socket with a fault.
		if odd, usual := belowUsual(likes, "size_bytes"); 2*len(odd) < len(likes) || len(likes) == 2 {
			noteDIMMs(r, odd, "size_bytes", usual, "The DIMM %s has %s, and its likes have %s.", words.MemorySize)
		}
		odd, usual := belowUsual(likes, "speed_mts")
		noteDIMMs(r, odd, "speed_mts", usual, "The DIMM %s runs at %s, and its likes at %s.", func(speed int64) string { return fmt.Sprint(speed, " MT/s") })
	}
}

// belowUsual returns the commonest value of an element, or the higher of two that are
// as common, and the DIMMs that have less.
func belowUsual(dimms []schema.Device, element string) (odd []schema.Device, usual int64) {
	value := func(d schema.Device) int64 { return d.Int(element) }
	known := slices.DeleteFunc(slices.Clone(dimms), func(d schema.Device) bool { return value(d) <= 0 })
	if len(known) == 0 {
		return nil, 0
	}
	usual = value(slices.MaxFunc(groupBy(known, value), func(a, b []schema.Device) int {
		return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(value(a[0]), value(b[0])))
	})[0])
	return slices.DeleteFunc(known, func(d schema.Device) bool { return value(d) >= usual }), usual
}

func noteDIMMs(r *Report, dimms []schema.Device, element string, usual int64, format string, say func(int64) string) {
	for _, d := range dimms {
		locator := d.Elements[schema.ElemLocator]
		found := newFinding(schema.CheckOddDIMM, schema.Note, locator, fmt.Sprintf(format, locator, say(d.Int(element)), say(usual)))
		found.Part = element
		r.add(found)
	}
}
