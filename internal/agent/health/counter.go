package health

import (
	"slices"
	"time"

	"github.com/nodeslice/nodeslice/internal/host/pcibus"
	"github.com/nodeslice/nodeslice/internal/host/reading"
	"github.com/nodeslice/nodeslice/internal/machine/check"
	"github.com/nodeslice/nodeslice/internal/schema"
)

// Counters holds a Counter for each error total, by the key of its finding. A port's
// counter belongs to the port, so it is followed also while nothing is plugged in.
type Counters map[string]*Counter

// Counter follows one check.Total.
type Counter struct {
	// Address is the PCI function that counts, if one does.
	Address string `json:"address,omitempty"`
	// Count, Explained and Latest are the last reading. Stale is set if there is none to
	// compare the next with, because the device has been out of the machine.
	Count     int64  `json:"count,omitempty"`
	Explained int64  `json:"explained,omitempty"`
	Latest    string `json:"latest,omitempty"`
	Stale     bool   `json:"stale,omitempty"`
	// ExplainedEarly is set for one probe if Explained rose before Count did.
	ExplainedEarly bool `json:"explainedEarly,omitempty"`

	// Finding is nil while there has been no error. Noted is set if the errors are worth a
	// note however old they are.
	Finding *check.Finding `json:"finding,omitempty"`
	Noted   bool           `json:"noted,omitempty"`
	// Recent counts the errors since the last quiet time, of which the last was seen at
	// LastAt. Active is set if they are enough for the finding.
	Recent int64     `json:"recent,omitempty"`
	LastAt time.Time `json:"lastAt,omitzero"`
	Active bool      `json:"active,omitempty"`
	Sticky bool      `json:"sticky,omitempty"`
	// ClearedFor lists the affected devices that an operator has cleared since then.
	ClearedFor []string `json:"clearedFor,omitempty"`
}

// observe takes the totals of one probe. One that is not among them keeps its mark, and
// does not recover while a gap may hide new errors.
func (cs Counters) observe(totals []check.Total, gaps []check.Gap, bus *reading.Bus, now time.Time, recoverAfter time.Duration) {
	for key, c := range cs {
		hidden := c.Active && c.Finding != nil && slices.ContainsFunc(gaps, func(g check.Gap) bool { return g.HidesErrors() && g.Covers(*c.Finding) })
		if !c.Sticky && !hidden && recoverAfter > 0 && now.Sub(c.LastAt) >= recoverAfter {
			c.forgetErrors()
		}
		// Whatever takes the place of a device counts afresh.
		if c.Address != "" && c.Latest == "" && offBus(bus, c.Address) {
			c.Stale, c.Noted = true, false
		}
		if c.Stale && !c.Active {
			delete(cs, key)
		}
	}
	for _, t := range totals {
		if cs[t.Key()] == nil {
			cs[t.Key()] = &Counter{Stale: true}
		}
		cs[t.Key()].observe(t, now)
	}
}

func (c *Counter) observe(t check.Total, now time.Time) {
	if n := c.newErrors(t); n > 0 {
		c.Recent, c.LastAt, c.ClearedFor = c.Recent+n, now, nil
		c.Active = c.Active || c.Recent >= t.Least
	}
	if pcibus.IsAddress(t.Device) {
		c.Address = t.Device
	}
	c.Noted, c.Sticky, c.Finding = t.Stands(), t.Sticky, nil
	if c.Noted || c.Active {
		c.Finding = &t.Finding
		c.Finding.Severity = t.WhenNew
	}
}

// newErrors moves the marks, and returns by how much the total has risen. The first
// reading only sets the marks, and so does a lower one, which follows a reset.
func (c *Counter) newErrors(t check.Total) int64 {
	last := *c
	c.Count, c.Explained, c.Latest, c.Stale, c.ExplainedEarly = t.Count, t.Explained, t.Latest, false, false
	switch {
	case last.Stale && t.Sticky:
		return t.Count
	case last.Stale, t.Latest != "" && t.Latest == last.Latest:
		return 0
	case t.Latest != "":
		return 1
	case t.Count == last.Count && t.Explained > last.Explained && !last.ExplainedEarly:
		// The files are read one after the other, so the explanation may have come one
		// probe before the error.
		c.Explained, c.ExplainedEarly = last.Explained, true
	}
	return t.Count - last.Count - max(t.Explained-last.Explained, 0)
}

func (c *Counter) forgetErrors() {
	c.Recent, c.LastAt, c.Active, c.ClearedFor = 0, time.Time{}, false, nil
}

// clear forgets the errors if name is the part that counted them. If it is a device below
// that part, the errors go on counting for the others only.
func (c *Counter) clear(name string) {
	if c.Finding == nil {
		return
	}
	affected := slices.Contains(c.Finding.Affects, name)
	if affected && c.Active {
		c.ClearedFor = append(c.ClearedFor, name)
	}
	if f, _ := c.current(); c.Finding.Device == name || affected && len(f.Affects) == 0 {
		c.forgetErrors()
	}
}

// current returns the counter's finding, if it has one. Old errors are only a note.
func (c *Counter) current() (check.Finding, bool) {
	if c.Finding == nil {
		return check.Finding{}, false
	}
	f := *c.Finding
	f.Affects = slices.DeleteFunc(slices.Clone(f.Affects), func(key string) bool { return slices.Contains(c.ClearedFor, key) })
	if !c.Active {
		f.Severity = schema.Note
	}
	return f, c.Active || c.Noted
}

// offBus reports whether a PCI function is known not to be in the machine.
func offBus(bus *reading.Bus, address string) bool {
	return bus != nil && bus.Function(address) == nil
}
