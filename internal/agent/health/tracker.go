// Package health follows findings over time. A probe sees one moment; this package
// adds what takes memory: debouncing, new errors, vanished devices and recovery.
package health

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/host/pcibus"
	"github.com/nodeslice/nodeslice/internal/host/reading"
	"github.com/nodeslice/nodeslice/internal/input/config"
	"github.com/nodeslice/nodeslice/internal/machine/check"
	"github.com/nodeslice/nodeslice/internal/schema"
)

// Tracker is all that is remembered of a machine's health. It is stored on disk.
type Tracker struct {
	Devices    Records    `json:"devices"`
	Conditions Conditions `json:"conditions,omitempty"`
	Counters   Counters   `json:"counters,omitempty"`
	// ExpectedUp has the ports that must not go down, with their rates.
	ExpectedUp map[string]int64 `json:"expectedUp,omitempty"`
	Installed  Installed        `json:"installed,omitempty"`
	// Counted is set once the bus has been compared with Installed in this boot.
	Counted bool `json:"counted,omitempty"`
	// Rebooted is set if the agent has known the machine in an earlier boot.
	Rebooted bool `json:"rebooted,omitempty"`
}

// NewTracker returns a Tracker that has seen nothing.
func NewTracker() Tracker {
	return Tracker{Devices: Records{}, Conditions: Conditions{}, Counters: Counters{}, Installed: Installed{}}
}

// Validate finds what a damaged file can hold and no Tracker would have written.
func (t *Tracker) Validate() error {
	if t.Devices == nil || !complete(t.Conditions) || !complete(t.Counters) || !complete(t.Installed) {
		return errors.New("devices, conditions, counters or installed is null, or holds a null")
	}
	for key, r := range t.Devices {
		if r == nil || len(r.Instances) == 0 {
			return fmt.Errorf("device %s has no instances", key)
		}
		if slices.ContainsFunc(r.Instances, func(in Instance) bool { return in.Index < 0 || in.Elements == nil }) {
			return fmt.Errorf("device %s has an incomplete instance", key)
		}
	}
	return nil
}

func complete[T any](entries map[string]*T) bool {
	return entries != nil && !slices.Contains(slices.Collect(maps.Values(entries)), nil)
}

// Reboot forgets everything but which devices the machine has had.
func (t *Tracker) Reboot() {
	installed := t.Installed
	*t = NewTracker()
	t.Installed, t.Rebooted = installed, true
}

// Look is one probe, with what stands in for the sources that failed.
type Look struct {
	At time.Time
	check.Input
	// Borrowed lists the features that come from the published NodeFeature.
	Borrowed []string
}

// Change is a change of a device's published status.
type Change struct {
	Device   string
	From, To Status
}

// Update takes in one probe, and returns the changes of health. Taking the same one in
// again changes nothing.
func (t *Tracker) Update(look Look, cfg config.Config) []Change {
	t.observe(look, cfg.Agent, func(check.Finding) bool { return false })
	return t.settle(look.At, cfg)
}

// observe runs the checks and follows what they find. A finding for which skipsDebounce
// holds counts at once.
func (t *Tracker) observe(look Look, cfg config.Agent, skipsDebounce func(check.Finding) bool) {
	t.migrate(look.Bus)
	isFirstLook, present := len(t.Devices) == 0 && !t.Counted, instances(look.Features)
	added := t.followDevices(look, present, cfg)

	look.ExpectedUp, look.Degraded = t.ExpectedUp, map[string]bool{}
	for _, c := range t.Conditions {
		if c.Active && c.Finding.Severity == schema.Degraded {
			look.Degraded[c.Finding.Key()] = true
		}
	}
	report := check.Run(look.Input)
	t.ExpectedUp = report.ExpectedUp
	shown := slices.Concat(t.vanished(), t.borrowedFindings(look))
	if look.Bus != nil {
		t.Installed.learn(look.Bus, present)
		shown, t.Counted = append(shown, t.Installed.losses(look.Bus)...), true
	} else {
		for _, name := range []string{schema.CheckMissingAccelerator, schema.CheckMissingNIC, schema.CheckMissingDisk} {
			report.Gaps = append(report.Gaps, check.Gap{Check: name, Holds: true})
		}
	}
	shown = append(shown, report.Conditions...)
	// A total that is only ever a note needs no mark, which would be saved at each rise.
	totals := slices.DeleteFunc(report.Totals, func(total check.Total) bool {
		if total.WhenNew == schema.Note && total.Stands() {
			shown = append(shown, total.Finding)
		}
		return total.WhenNew == schema.Note
	})

	t.Counters.observe(totals, report.Gaps, look.Bus, look.At, cfg.Health.RecoverAfter.Duration)
	t.Conditions.observe(shown, report.Gaps, func(f check.Finding) bool {
		// With no history to weigh it against, a fault counts at once.
		return isFirstLook || skipsDebounce(f) || slices.ContainsFunc(f.Affects, func(key string) bool { return added[key] })
	}, look.At, cfg.Health.Debounce.Duration)
}

// followDevices updates the records' instances, and returns the keys of new records.
func (t *Tracker) followDevices(look Look, present map[string][]Instance, cfg config.Agent) map[string]bool {
	added, table := map[string]bool{}, schema.Hardware()
	for key := range present {
		if t.Devices[key] == nil {
			t.Devices[key], added[key] = &Record{Status: Status{Health: schema.HealthOK}, Since: look.At}, true
		}
	}
	for key, r := range t.Devices {
		r.remember(present[key], table, look.At, cfg.Health.Debounce.Duration)
		switch _, looked := look.Features.Instances[r.Instances[0].Feature]; {
		case len(present[key]) > 0:
			r.Removed = false
		case !pcibus.IsAddress(key):
			r.Removed = r.Removed || looked
		case look.Bus != nil:
			r.Removed = offBus(look.Bus, key)
		default:
			r.Removed = t.isGone(key)
		}
		// A device that cannot be read is not unhealthy, but is not published for ever.
		if !r.Removed && !r.MissingSince.IsZero() && look.At.Sub(r.MissingSince) >= cfg.KeepLastGood.Duration {
			delete(t.Devices, key)
		}
	}
	return added
}

func (t *Tracker) vanished() []check.Finding {
	var findings []check.Finding
	for _, r := range t.Devices {
		if r.Removed {
			findings = append(findings, check.Gone(r.Instances[0].Device()))
		}
	}
	return findings
}

func goneKey(key string) string {
	return conditionKey(check.Finding{Finding: schema.Finding{Check: schema.CheckGone, Severity: schema.Failed, Device: key}})
}

// isGone reports whether a device has been out of the machine for the debounce time.
func (t *Tracker) isGone(key string) bool {
	c := t.Conditions[goneKey(key)]
	return c != nil && c.Active
}

// borrowedFindings is about the devices that are known only from the published NodeFeature.
// What it says of their health holds, unless it is from before a reboot.
func (t *Tracker) borrowedFindings(look Look) []check.Finding {
	var findings []check.Finding
	for _, d := range schema.Devices(look.Features, look.Borrowed...) {
		switch severity := schema.Severity(d.Health()); {
		case d.HealthKey() == "" || d.Parent() != "":
		case t.Rebooted:
			findings = append(findings, check.NotReadSinceBoot(d))
		case severity.Rank() > schema.Note.Rank():
			findings = append(findings, check.AsPublished(d, severity, d.HealthReason()))
		}
	}
	return findings
}

// settle gives each device the status that follows from the findings.
func (t *Tracker) settle(now time.Time, cfg config.Config) []Change {
	findings, _ := check.Silence(t.Findings(), cfg.Check.Ignore)
	affecting := check.Affecting(findings)
	var changes []Change
	for _, key := range slices.Sorted(maps.Keys(t.Devices)) {
		r := t.Devices[key]
		from := r.Status
		if r.settle(affecting[key], now, cfg.Agent.Health); r.Status != from {
			changes = append(changes, Change{key, from, r.Status})
		}
	}
	return changes
}

// Findings returns all that count now, in no particular order.
func (t *Tracker) Findings() []check.Finding {
	var findings []check.Finding
	for _, c := range t.Conditions {
		if c.Active {
			findings = append(findings, c.Finding)
		}
	}
	for _, c := range t.Counters {
		if f, ok := c.current(); ok {
			findings = append(findings, f)
		}
	}
	return findings
}

// Suspects lists the devices that did not answer when they were last asked. Only an
// answer ends that failure, so they are asked even while they sleep.
func (t *Tracker) Suspects() []string {
	var keys []string
	for _, c := range t.Conditions {
		if c.Finding.Check == schema.CheckUnresponsive {
			keys = append(keys, c.Finding.Device)
		}
	}
	return keys
}

// Overdue lists the vanished devices whose time is up. The caller drops those that no
// claim holds.
func (t *Tracker) Overdue(now time.Time, cfg config.Health) []string {
	var keys []string
	for key, r := range t.Devices {
		if r.Removed && t.isGone(key) && now.Sub(r.MissingSince) >= cfg.KeepVanished.Duration {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// Drop stops publishing a vanished device. It still counts as missing.
func (t *Tracker) Drop(key string) {
	delete(t.Devices, key)
	delete(t.Conditions, goneKey(key))
}

// Deadlines lists the times at which something can change by time alone. Some are past.
func (t *Tracker) Deadlines(cfg config.Agent) []time.Time {
	var times []time.Time
	for _, c := range t.Conditions {
		times = append(times, c.deadline(cfg.Health.Debounce.Duration))
	}
	for _, c := range t.Counters {
		if c.Active {
			times = append(times, c.LastAt.Add(cfg.Health.RecoverAfter.Duration))
		}
	}
	for _, r := range t.Devices {
		for _, in := range r.Instances {
			if !in.MissingSince.IsZero() {
				times = append(times, in.MissingSince.Add(cfg.Health.Debounce.Duration))
			}
		}
		if !r.MissingSince.IsZero() {
			times = append(times, r.MissingSince.Add(cfg.Health.KeepVanished.Duration), r.MissingSince.Add(cfg.KeepLastGood.Duration))
		}
	}
	return times
}

// StillThere returns a copy of an earlier probe's features, without the devices that
// have since left the bus.
func StillThere(earlier nfd.Features, bus *reading.Bus) nfd.Features {
	features := *earlier.DeepCopy()
	for name, set := range features.Instances {
		set.Elements = slices.DeleteFunc(set.Elements, func(in nfd.InstanceFeature) bool {
			key := schema.Device{Feature: name, Elements: in.Attributes}.HealthKey()
			return pcibus.IsAddress(key) && offBus(bus, key)
		})
		features.Instances[name] = set
	}
	return features
}
