package health

import (
	"maps"
	"slices"
	"time"

	"github.com/nodeslice/nodeslice/internal/input/config"
	"github.com/nodeslice/nodeslice/internal/schema"
)

// Status is the value of the elements health and health_reason.
type Status struct {
	Health string `json:"health"`
	Reason string `json:"reason,omitempty"`
}

// String gives "ok", or such as "failed (gone)".
func (s Status) String() string {
	if s.Reason == "" {
		return s.Health
	}
	return s.Health + " (" + s.Reason + ")"
}

// Record is what is known of one device. It is stored on disk.
type Record struct {
	// Status is what is published. Since is when its Health last changed, or when
	// it began to evict: a pod's tolerationSeconds count from then.
	Status Status    `json:"status"`
	Since  time.Time `json:"since"`

	// Condition is the state that sysfs shows, once debounced. Pending is another
	// that it has shown since PendingSince.
	Condition    Status    `json:"condition"`
	Pending      Status    `json:"pending,omitzero"`
	PendingSince time.Time `json:"pendingSince,omitzero"`

	// Counts holds the last reading of each error counter. Error is the reason of
	// one that rose, last at ErrorAt.
	Counts  map[string]uint64 `json:"counts,omitempty"`
	Error   string            `json:"error,omitempty"`
	ErrorAt time.Time         `json:"errorAt,omitzero"`

	// Instances are the device's entries as last probed. MissingSince is set while
	// the probe reports none of them.
	Instances    []Instance `json:"instances"`
	MissingSince time.Time  `json:"missingSince,omitzero"`
}

// Instance is a device's entry in one feature.
type Instance struct {
	Feature  string            `json:"feature"`
	Index    int               `json:"index"`
	Elements map[string]string `json:"elements"`
	// MissingSince is set while this copy stands in for the probe's.
	MissingSince time.Time `json:"missingSince,omitzero"`
}

// Device returns the entry as a device.
func (in Instance) Device() schema.Device {
	return schema.Device{Feature: in.Feature, Elements: in.Elements}
}

// same reports whether two instances of one device are the same entry.
func (in Instance) same(other Instance) bool {
	return in.Feature == other.Feature && in.Elements[schema.ElemPort] == other.Elements[schema.ElemPort]
}

// Gone reports whether the device is published as having left the machine.
func (r *Record) Gone() bool { return r.Condition.Reason == schema.CheckGone }

// Left reports whether the device is out of the machine now, debounced or not.
func (r *Record) Left() bool {
	return !r.MissingSince.IsZero() && (r.Gone() || r.Pending.Reason == schema.CheckGone)
}

// remember takes the device's probed instances. One that has dropped out while
// others are there stays for the debounce time: a card that is being removed
// loses its network port a moment before its PCI function.
func (r *Record) remember(found []Instance, now time.Time, debounce time.Duration) {
	kept := slices.Clone(found)
	for _, in := range r.Instances {
		if in.MissingSince.IsZero() {
			in.MissingSince = now
		}
		if !slices.ContainsFunc(found, in.same) && (len(found) == 0 || now.Sub(in.MissingSince) < debounce) {
			kept = append(kept, in)
		}
	}
	r.Instances = kept
	if len(found) > 0 {
		r.MissingSince = time.Time{}
	} else if r.MissingSince.IsZero() {
		r.MissingSince = now
	}
}

// observe moves Condition to what sysfs shows, once that has held long enough.
func (r *Record) observe(shown Status, now time.Time, debounce time.Duration) {
	if shown != r.Pending {
		r.Pending, r.PendingSince = shown, now
	}
	if shown == r.Condition || now.Sub(r.PendingSince) >= debounce {
		r.Condition, r.Pending, r.PendingSince = shown, Status{}, time.Time{}
	}
}

// count looks for new errors. The first reading of a counter only sets the mark,
// and so does a lower one, which follows a reset.
func (r *Record) count(counters map[string]Counter, now time.Time, cfg config.Health) {
	for _, name := range slices.Sorted(maps.Keys(counters)) {
		c := counters[name]
		if last, ok := r.Counts[name]; ok && c.Count > last {
			// The first error names the failure, so that its taint does not change,
			// unless a graver one follows.
			if r.Error == "" || gravity(c.Reason, cfg) > gravity(r.Error, cfg) {
				r.Error = c.Reason
			}
			r.ErrorAt = now
		}
		if r.Counts == nil {
			r.Counts = map[string]uint64{}
		}
		r.Counts[name] = c.Count
	}
}

// gravity ranks the reasons of errors.
func gravity(reason string, cfg config.Health) (rank int) {
	if cfg.Evicts(reason) {
		rank += 2
	}
	if reason == schema.CheckAERFatal {
		rank++
	}
	return rank
}

func (s Status) evicts(cfg config.Health) bool {
	return s.Health == schema.HealthFailed && cfg.Evicts(s.Reason)
}

// settle derives Status. A device has one reason, so one that evicts goes first.
func (r *Record) settle(now time.Time, cfg config.Health) {
	if hold := cfg.RecoverAfter.Duration; hold > 0 && now.Sub(r.ErrorAt) >= hold {
		r.Error, r.ErrorAt = "", time.Time{}
	}
	status, counted := r.Condition, Status{schema.HealthFailed, r.Error}
	if r.Error != "" && (status.Health != schema.HealthFailed || counted.evicts(cfg) && !status.evicts(cfg)) {
		status = counted
	}
	if status.Health != r.Status.Health || status.evicts(cfg) && !r.Status.evicts(cfg) {
		r.Since = now
	}
	r.Status = status
}
