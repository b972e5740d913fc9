package check

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/nodeslice/nodeslice/internal/host/reading"
	"github.com/nodeslice/nodeslice/internal/machine/words"
	"github.com/nodeslice/nodeslice/internal/schema"
)

// alikeByDesign is the number of like links that, if they all fall short in the same
// way, were built so. Faults do not strike that evenly.
const alikeByDesign = 3

// Uplinks holds, by the address of a device, how its links up to the root port have trained.
type Uplinks map[string]Uplink

// Uplink is what features leave out of a device's links. A number that is not known is 0.
type Uplink struct {
	// OwnSpeed is that of the device's own link. It is not known for a GPU, which lowers it when idle.
	OwnSpeed int64
	// Width and Speed are the least of the links above that one.
	Width, Speed int64
}

// link is one PCIe link. It is read from the first function at its lower end.
type link struct {
	*reading.Function
	// card has every function at the lower end, and devices all that depend on the link.
	card, devices []*reading.Function
	// gpu is the GPU whose own link this is, or nil.
	gpu *reading.Function
}

// idle reports whether a GPU has lowered its link's speed to save power.
func (l link) idle() bool { return l.gpu != nil && l.Link.Current.Speed < l.Link.Possible.Speed }

// matters reports whether the link's speed limits a device that does bulk work.
func (l link) matters() bool {
	return slices.ContainsFunc(l.devices, func(f *reading.Function) bool { return f.Kind != "" && !f.Is("0280") || f.Is("01") })
}

// checkLinks compares each hop with what both of its ends can do, and with its likes.
func checkLinks(r *Report, m *machine) {
	if !m.hasBus(r, schema.CheckLinkNarrow, schema.CheckLinkSlow, schema.CheckLinkCapped) {
		return
	}
	var links []link
	for _, l := range m.links() {
		if l.Link.Possible.Width > 0 {
			links = append(links, l)
		} else {
			why := cmp.Or(whyNotNow(l.Function), words.If(l.Link.Own.Width > 0, "the port above the device does not tell what it can do"))
			r.hold(l.Address, why, schema.CheckLinkNarrow, schema.CheckLinkSlow, schema.CheckLinkCapped)
		}
	}
	if len(links) == 0 {
		r.skip("no PCIe link can be seen, as in a virtual machine or a capture without the link files", schema.CheckLinkNarrow, schema.CheckLinkSlow, schema.CheckLinkCapped)
	}
	// Two switches of one make are alike only if they serve the same devices.
	type likeness struct{ ids, first string }
	for _, likes := range groupBy(links, func(l link) likeness { return likeness{l.IDs(), l.devices[0].IDs()} }) {
		for _, l := range likes {
			m.checkCap(r, l, likes)
			r.Uplinks.add(l)
			switch {
			case l.gpu != nil && l.gpu.Asleep:
				r.hold(l.Address, whyAsleep, schema.CheckLinkNarrow, schema.CheckLinkSlow)
			case l.Link.Current.Width < 0:
				r.hold(l.Address, whyNotNow(l.Function), schema.CheckLinkNarrow, schema.CheckLinkSlow)
			default:
				m.checkWidth(r, l, likes)
				m.checkSpeed(r, l, likes)
			}
		}
	}
}

// links returns the links that can be judged.
func (m *machine) links() []link {
	var links []link
	for _, card := range groupBy(m.functions, func(f *reading.Function) *reading.Function { return f.Port }) {
		l := link{Function: card[0], card: card}
		if l.Port == nil || !l.Port.IsPort() || l.Port.Emulated() {
			continue
		}
		onCard := false
		for _, f := range card {
			for _, device := range m.below[f] {
				l.devices = append(l.devices, device)
				if device.Kind == "gpu" && device.Card().Parent == l.Parent {
					l.gpu = device
				}
			}
			onCard = onCard || f.Card() != f.Device
		}
		// What a switch on a GPU's card says of its inner link is made up.
		if !onCard && slices.ContainsFunc(l.devices, m.carriesData) {
			links = append(links, l)
		}
	}
	return links
}

// carriesData is false for what PCIe only manages. An HGX board's NVSwitches, and the
// switch in front of them, are wired with two lanes.
func (m *machine) carriesData(f *reading.Function) bool {
	nvSwitch := f.Vendor == schema.VendorNVIDIA && f.Is("0680")
	return !nvSwitch && f.IDs() != "11f8:4128" && !f.Is("08", "13") && !m.isInternal(f)
}

// wiredLanes returns the lanes of the cards that have fewer than their chip reports.
func wiredLanes(f *reading.Function) int64 {
	switch f.IDs() {
	case "10de:25b6":
		if f.Subsystem == "10de:14a9" { // one of an A16's four GPUs
			return 4
		}
		return 8 // A2
	case "10de:25b0", "10de:25b2", "10de:28b0", "10de:2d30": // RTX A1000, A400, 2000 Ada and PRO 2000
		return 8
	case "10de:2507", "10de:2582", "10de:2584", "10de:2803", "10de:2805", "10de:2882", "10de:2d04", "10de:2d05": // RTX 3050 to 5060 Ti
		return 8
	}
	return 32
}

func (m *machine) aboutLink(l link, check string, severity schema.Severity, format string, args ...any) Finding {
	subject := l.Function
	if l.gpu != nil {
		subject = l.gpu
	}
	found := m.about(subject, check, severity, format, args...)
	found.Device, found.Affects = l.Address, nil
	for _, f := range l.devices {
		found.Affects = append(found.Affects, f.Address)
	}
	return found
}

func (u Uplinks) add(l link) {
	if l.gpu != nil {
		return
	}
	least := func(known, other int64) int64 {
		if other <= 0 {
			return known
		}
		return min(cmp.Or(known, other), other)
	}
	for _, f := range l.devices {
		uplink := u[f.Address]
		if l.IsBridge() {
			uplink.Width, uplink.Speed = least(uplink.Width, l.Link.Current.Width), least(uplink.Speed, l.Link.Current.Speed)
		} else if l.matters() {
			uplink.OwnSpeed = max(l.Link.Current.Speed, 0)
		}
		u[f.Address] = uplink
	}
}

// judge lowers a finding about a link to a note if the link was built so: if its
// shortfall is one that a design could have, several likes share it, and none does better.
func (m *machine) judge(found Finding, plausible bool, l link, likes []link, value func(link) int64) Finding {
	same := countIf(likes, func(like link) bool { return value(like) == value(l) })
	better := slices.ContainsFunc(likes, func(like link) bool { return value(like) > value(l) })
	if plausible && same >= alikeByDesign && !better && !m.Degraded[found.Key()] {
		found.Severity = schema.Note
	}
	return found
}

func (m *machine) checkWidth(r *Report, l link, likes []link) {
	width := l.Link.Current.Width
	widest := slices.MaxFunc(likes, func(a, b link) int { return int(a.Link.Current.Width - b.Link.Current.Width) }).Link.Current.Width
	if width >= min(l.Link.Possible.Width, max(wiredLanes(l.Function), widest)) {
		return
	}
	// Some GPUs drop lanes while they idle. This model does not if another keeps them.
	keepsLanes := func(like link) bool {
		return like.idle() && like.Link.Current.Width > width && like.Link.Current.Width >= min(like.Link.Possible.Width, wiredLanes(like.Function))
	}
	if l.idle() && !slices.ContainsFunc(likes, keepsLanes) {
		r.hold(l.Address, "the GPU is idle and may have dropped lanes to save power: check again under load", schema.CheckLinkNarrow)
		return
	}
	found := m.aboutLink(l, schema.CheckLinkNarrow, schema.Degraded, "The link of %s uses %d of its %d lanes.", width, l.Link.Possible.Width)
	r.add(m.judge(found, 2*width >= l.Link.Possible.Width, l, likes, func(l link) int64 { return l.Link.Current.Width }))
}

// checkSpeed passes over a GPU's own link, whose speed follows its load.
func (m *machine) checkSpeed(r *Report, l link, likes []link) {
	speed := l.Link.Current.Speed
	if l.gpu != nil || !l.matters() || speed < 0 || speed >= l.Link.Possible.Speed {
		return
	}
	found := m.aboutLink(l, schema.CheckLinkSlow, schema.Degraded, "The link of %s runs at %s, though both ends can do %s.", gts(speed), gts(l.Link.Possible.Speed))
	r.add(m.judge(found, 4*speed >= l.Link.Possible.Speed, l, likes, func(l link) int64 { return l.Link.Current.Speed }))
}

// checkCap notes a port that can do less than those of like devices, or that has
// fewer lanes than a large card. A platform that is slower than its cards is normal.
func (m *machine) checkCap(r *Report, l link, likes []link) {
	possible := l.Link.Possible
	switch {
	case !l.matters():
	case mostOthers(likes, func(like link) bool { return like.Link.Possible.Width > possible.Width }):
		r.add(m.aboutLink(l, schema.CheckLinkCapped, schema.Note, "The link of %s is limited to %d lanes, fewer than its likes have.", possible.Width))
	case possible.Speed > 0 && mostOthers(likes, func(like link) bool { return like.Link.Possible.Speed > possible.Speed }):
		r.add(m.aboutLink(l, schema.CheckLinkCapped, schema.Note, "The link of %s is limited to %s, less than its likes can do.", gts(possible.Speed)))
	case !l.IsBridge() || l.gpu != nil:
		if lanes := min(l.Link.Own.Width, wiredLanes(l.Function)); lanes >= 8 && possible.Width < lanes {
			r.add(m.aboutLink(l, schema.CheckLinkCapped, schema.Note, "%s has %d lanes, and its port only %d.", lanes, possible.Width))
		}
	}
}

func gts(mts int64) string { return strconv.FormatFloat(float64(mts)/1000, 'f', -1, 64) + " GT/s" }
