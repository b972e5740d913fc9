package health

import (
	"strings"
	"time"

	"github.com/nodeslice/nodeslice/internal/host/reading"
	"github.com/nodeslice/nodeslice/internal/machine/check"
	"github.com/nodeslice/nodeslice/internal/schema"
)

// firstRelease has the fields in which the first release kept a device's conditions and
// errors. They are read from its state, and emptied by migrate.
type firstRelease struct {
	Condition    Status           `json:"condition,omitzero"`
	Pending      Status           `json:"pending,omitzero"`
	PendingSince time.Time        `json:"pendingSince,omitzero"`
	Counts       map[string]int64 `json:"counts,omitempty"`
	Error        string           `json:"error,omitempty"`
	ErrorAt      time.Time        `json:"errorAt,omitzero"`
}

// portCount is the name under which a device kept the count of the port above it.
const portCount = "../aer_dev_fatal"

// migrate turns those fields into Conditions and Counters, with their times.
func (t *Tracker) migrate(bus *reading.Bus) {
	for key, r := range t.Devices {
		old := r.firstRelease
		finding := func(status Status) check.Finding {
			return check.AsPublished(r.Instances[0].Device(), schema.Severity(status.Health), status.Reason)
		}
		if old.Condition.Reason != "" {
			f := finding(old.Condition)
			t.Conditions[conditionKey(f)] = &Condition{Finding: f, Active: true, ShownSince: r.Since}
		}
		if old.Pending.Reason != "" && old.Pending != old.Condition {
			f := finding(old.Pending)
			t.Conditions[conditionKey(f)] = &Condition{Finding: f, ShownSince: old.PendingSince}
		}
		if old.Error != "" {
			f := finding(Status{schema.HealthFailed, old.Error})
			t.Counters[f.Key()] = &Counter{Stale: true, Finding: &f, Active: true, LastAt: old.ErrorAt}
		}
		r.firstRelease = firstRelease{}
		if bus == nil {
			r.Counts = old.Counts // only the bus tells which port is above the device
			continue
		}
		for file, count := range old.Counts {
			t.migrateCount(bus, key, file, count)
		}
	}
}

func (t *Tracker) migrateCount(bus *reading.Bus, address, file string, count int64) {
	f := check.Finding{Finding: schema.Finding{Check: schema.CheckAERFatal, Device: address}, Part: file}
	switch function := bus.Function(address); {
	case file == portCount && function != nil && function.Port != nil:
		f.Device, f.Part = function.Port.Address, strings.TrimPrefix(file, "../")
	case file == portCount:
		return
	case file == "aer_dev_nonfatal":
		f.Check = schema.CheckAERNonFatal
	case strings.HasPrefix(file, "ras/"):
		f.Check = schema.CheckRAS
	}
	t.Counters[f.Key()] = &Counter{Address: f.Device, Count: count}
}
