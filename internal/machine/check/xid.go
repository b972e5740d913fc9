package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nodeslice/nodeslice/internal/host/nvidia/xid"
	"github.com/nodeslice/nodeslice/internal/schema"
)

// maxHarmlessXids is how many different Xids one note names.
const maxHarmlessXids = 6

// checkXids reports the errors that NVIDIA's drivers have logged. Each that needs a
// reset is a failure of its own. The others of a device make one note.
func checkXids(r *Report, m *machine) {
	switch {
	case m.KernelLog == nil && len(m.nvidiaGPUs()) > 0:
		r.skip("the kernel's log was not read; see --kernel-log", schema.CheckXid, schema.CheckSXid)
		return
	case m.KernelLog == nil:
		return
	case m.KernelLog.Unavailable != "":
		r.hold("", m.KernelLog.Unavailable, schema.CheckXid, schema.CheckSXid)
		return
	case m.KernelLog.Unmarked:
		r.skip("the kernel's log is empty, or does not look like one", schema.CheckXid, schema.CheckSXid)
	}
	var harmless []xid.Event
	for _, record := range m.KernelLog.Records {
		action, _ := record.Explain()
		if action < xid.Reset {
			harmless = append(harmless, record.Event)
			continue
		}
		need := "a reset"
		if action == xid.Reboot {
			need = "a reboot"
		}
		found := m.aboutXid(record.Event, schema.Failed, "%s has logged %s, and needs %s.", describeXid(record.Event), need)
		found.Part = record.Name()
		if record.Recovery != 0 {
			found.Part += fmt.Sprintf(" action %d", record.Recovery)
		}
		r.count(Total{Finding: found, Count: record.Count, Latest: record.Latest, Sticky: true, WhenNew: schema.Failed})
	}

	// By number, so that the note stays the same while the same ones come again.
	slices.SortStableFunc(harmless, func(a, b xid.Event) int { return cmp.Compare(a.Code, b.Code) })
	for _, events := range groupBy(harmless, func(e xid.Event) string { return e.Address }) {
		var names []string
		for _, event := range events {
			names = append(names, describeXid(event))
		}
		if names = slices.Compact(names); len(names) > maxHarmlessXids {
			names = append(names[:maxHarmlessXids], "others")
		}
		r.add(m.aboutXid(events[0], schema.Note, "%s has logged %s. That alone is no failure.", strings.Join(names, ", ")))
	}
}

func describeXid(e xid.Event) string {
	if _, meaning := e.Explain(); meaning != "" {
		return fmt.Sprintf("%s (%s)", e.Name(), meaning)
	}
	return e.Name()
}

// aboutXid is about for the device that an event names, which may have left the bus.
func (m *machine) aboutXid(e xid.Event, severity schema.Severity, format string, args ...any) Finding {
	check, subject := schema.CheckXid, name("gpu", m.devices[e.Address])
	if e.Switch {
		check, subject = schema.CheckSXid, "the NVSwitch"
	}
	found := newFinding(check, severity, e.Address, sentence(format, subject, args))
	found.IDs, found.Affects = m.devices[e.Address].PCIIDs(), []string{e.Address}
	return found
}
