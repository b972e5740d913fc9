package check

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/nodeslice/nodeslice/internal/host/reading"
	"github.com/nodeslice/nodeslice/internal/schema"
	"github.com/nodeslice/nodeslice/internal/text"
)

// The reasons for gaps that several checks share.
const (
	whyNoBus  = "the PCI bus could not be read"
	whyAsleep = "the device is asleep, and is not woken"
	whyHung   = "the device does not answer"
)

// The most bytes of a finding's Device and Message.
const maxDevice, maxMessage = 100, 400

// machine is the Input with the look-ups that several checks need.
type machine struct {
	Input
	// functions is empty if the bus was not read.
	functions []*reading.Function
	// below has, for each function, itself and all functions under it that are no bridges.
	below map[*reading.Function][]*reading.Function
	// devices has the best description of each device that has health, by its key.
	devices map[string]schema.Device
}

func newMachine(in Input) *machine {
	m := &machine{Input: in, below: map[*reading.Function][]*reading.Function{}, devices: map[string]schema.Device{}}
	if in.Bus != nil {
		m.functions = in.Bus.Functions
	}
	for _, f := range m.functions {
		for above := f; above != nil && !f.IsBridge(); above = above.Port {
			m.below[above] = append(m.below[above], f)
		}
	}
	for _, d := range schema.Devices(in.Features, schema.FunctionFeatures()...) {
		if _, ok := m.devices[d.HealthKey()]; !ok && d.HealthKey() != "" && d.Parent() == "" {
			m.devices[d.HealthKey()] = d
		}
	}
	return m
}

// isInternal reports whether a function has a NIC's class but is no port of the machine,
// as those are that manage an HGX board's NVSwitches. hw.nic leaves them out.
func (m *machine) isInternal(f *reading.Function) bool {
	_, listed := m.Features.Instances[schema.NIC]
	return listed && f.Kind == reading.KindNIC && m.devices[f.Address].Feature != schema.NIC
}

// hasBus reports whether the bus was read, and says so for these checks if not.
func (m *machine) hasBus(r *Report, checks ...string) bool {
	if m.Bus == nil {
		r.hold("", whyNoBus, checks...)
	}
	return m.Bus != nil
}

// newFinding returns a finding that changes no device's health.
func newFinding(check string, severity schema.Severity, device, message string) Finding {
	// A DIMM's label or a driver's word goes on into objects, metrics and terminals.
	device, message = text.Cut(text.Printable(device), maxDevice), text.Cut(text.Printable(message), maxMessage)
	return Finding{Finding: schema.Finding{Check: check, Severity: severity, Device: device, Message: message}}
}

// about returns a finding that affects a function and all that is below it. The first
// verb of the format takes a phrase such as "the GPU in slot 3".
func (m *machine) about(f *reading.Function, check string, severity schema.Severity, format string, args ...any) Finding {
	found := newFinding(check, severity, f.Address, sentence(format, m.nameFunction(f), args))
	found.IDs = f.IDs()
	for _, device := range m.below[f] {
		found.Affects = append(found.Affects, device.Address)
	}
	return found
}

// aboutDevice is about for a device of a feature, which need not be on PCI.
func aboutDevice(d schema.Device, check string, severity schema.Severity, format string, args ...any) Finding {
	found := newFinding(check, severity, cmp.Or(d.HealthKey(), d.Label()), sentence(format, name(d.Kind(), d), args))
	found.IDs = d.PCIIDs()
	if d.HealthKey() != "" {
		found.Affects = []string{d.HealthKey()}
	}
	return found
}

func sentence(format, subject string, args []any) string {
	s := fmt.Sprintf(format, append([]any{subject}, args...)...)
	return strings.ToUpper(s[:1]) + s[1:]
}

func (m *machine) nameFunction(f *reading.Function) string {
	switch {
	case !f.IsBridge():
		return name(f.Kind, m.devices[f.Address])
	case f.Port == nil:
		return "the root port" + m.above(f)
	case f.IsPort():
		return "the switch port" + m.above(f)
	}
	return "the switch" + m.above(f)
}

// above names the first device below a bridge, by which a person can find it.
func (m *machine) above(bridge *reading.Function) string {
	for _, f := range m.below[bridge] {
		if f.Kind != "" {
			return fmt.Sprintf(" above %s (%s)", m.nameFunction(f), f.Address)
		}
	}
	return ""
}

// name returns a phrase such as "the GPU in slot 3".
func name(kind string, d schema.Device) string {
	phrase := "the " + kindWord(kind)
	switch slot := d.Elements[schema.ElemSlot]; {
	case slot == "":
		return phrase
	case strings.Contains(strings.ToLower(slot), "slot"):
		return phrase + " in " + slot
	default:
		return phrase + " in slot " + slot
	}
}

func kindWord(kind string) string {
	switch kind {
	case "gpu", "npu", "fpga", "dsa", "iaa", reading.KindNIC:
		return strings.ToUpper(kind)
	case reading.KindNVMe:
		return "NVMe drive"
	case "disk":
		return kind
	case "", "pci":
		return "device"
	}
	return "accelerator"
}

// groupBy returns the items that have the same key, in the order of their first items.
func groupBy[T any, K comparable](items []T, key func(T) K) [][]T {
	var groups [][]T
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		i, ok := index[k]
		if !ok {
			i, index[k], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}

// countIf counts the items for which a condition holds.
func countIf[T any](items []T, holds func(T) bool) (n int) {
	for _, item := range items {
		if holds(item) {
			n++
		}
	}
	return n
}

// mostOthers reports whether a condition, which one item of a group lacks, holds for
// more than half of the others.
func mostOthers[T any](group []T, holds func(T) bool) bool {
	return 2*countIf(group, holds) > len(group)-1
}
