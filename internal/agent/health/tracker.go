// Package health follows devices over time. A probe sees one moment; this
// package adds what takes memory: new errors, debouncing, vanishing and recovery.
package health

import (
	"cmp"
	"maps"
	"slices"
	"time"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/input/config"
	"github.com/nodeslice/nodeslice/internal/schema"
)

// Records holds a Record for each device, by its schema.Device.HealthKey.
type Records map[string]*Record

// Change is a change of a device's published status.
type Change struct {
	Device   string
	From, To Status
}

// instances groups the followed instances by device.
func instances(features nfd.Features) map[string][]Instance {
	devices := map[string][]Instance{}
	for _, name := range slices.Sorted(maps.Keys(features.Instances)) {
		for i, d := range schema.Devices(features, name) {
			if key := d.HealthKey(); key != "" {
				devices[key] = append(devices[key], Instance{Feature: name, Index: i, Elements: d.Elements})
			}
		}
	}
	return devices
}

// Update takes in one probe, and returns the changes of health.
func (rs Records) Update(probed nfd.Features, signals Signals, now time.Time, cfg config.Agent) []Change {
	present := instances(probed)
	for key, found := range present {
		if rs[key] == nil {
			// With no history to weigh it against, a fault counts at once.
			rs[key] = &Record{Status: Status{Health: schema.HealthOK}, Since: now, Condition: condition(found, signals.Devices[key])}
		}
	}

	var changes []Change
	debounce := cfg.Health.Debounce.Duration
	for _, key := range slices.Sorted(maps.Keys(rs)) {
		r, found := rs[key], present[key]
		r.remember(found, now, debounce)
		switch {
		case len(found) > 0:
			signal := signals.Devices[key]
			if !signal.Asked {
				// Only an answer ends that failure.
				signal.Unresponsive = r.Condition.Reason == schema.CheckUnresponsive
			}
			r.observe(condition(found, signal), now, debounce)
			r.count(signal.Counters, now, cfg.Health)
		case left(r.Instances[0], probed, signals):
			r.Counts = nil // whatever takes its place counts afresh
			r.observe(Status{schema.HealthFailed, schema.CheckGone}, now, debounce)
		case r.Gone() || now.Sub(r.MissingSince) < cfg.KeepLastGood.Duration:
			// Unreadable is not unhealthy.
			r.observe(r.Condition, now, debounce)
		default:
			delete(rs, key)
			continue
		}
		from := r.Status
		if r.settle(now, cfg.Health); r.Status != from {
			changes = append(changes, Change{key, from, r.Status})
		}
	}
	return changes
}

// left reports whether a device that the probe did not find has left the machine.
func left(in Instance, probed nfd.Features, signals Signals) bool {
	if address := in.Device().PCIFunction(); address != "" {
		return signals.offBus(address)
	}
	_, looked := probed.Instances[in.Feature]
	return looked
}

// condition is the worst state that a device's instances and signal show.
func condition(found []Instance, signal Signal) Status {
	if signal.Unresponsive {
		return Status{schema.HealthFailed, schema.CheckUnresponsive}
	}
	order := []string{schema.HealthOK, schema.HealthDegraded, schema.HealthFailed}
	worst := Status{Health: schema.HealthOK}
	for _, in := range found {
		if h := in.Elements[schema.ElemHealth]; slices.Index(order, h) > slices.Index(order, worst.Health) {
			worst = Status{h, in.Elements[schema.ElemHealthReason]}
		}
	}
	return worst
}

// Apply returns a copy of the last probe's features, with each device's health as
// it is to be published, and with missing devices put back.
func (rs Records) Apply(probed nfd.Features) nfd.Features {
	features := *probed.DeepCopy()
	var missing []Instance
	for _, key := range slices.Sorted(maps.Keys(rs)) {
		for _, in := range rs[key].Instances {
			if !in.MissingSince.IsZero() {
				missing = append(missing, in)
			}
		}
	}
	// Each goes back to its place, so that a short absence changes nothing.
	slices.SortStableFunc(missing, func(a, b Instance) int { return cmp.Compare(a.Index, b.Index) })
	for _, in := range missing {
		if set, ok := features.Instances[in.Feature]; ok {
			set.Elements = slices.Insert(set.Elements, min(in.Index, len(set.Elements)), nfd.InstanceFeature{Attributes: maps.Clone(in.Elements)})
			features.Instances[in.Feature] = set
		}
	}
	for key, found := range instances(features) {
		r := rs[key]
		if r == nil {
			continue
		}
		for _, in := range found {
			if i := slices.IndexFunc(r.Instances, in.same); i >= 0 {
				r.Instances[i].Index = in.Index
			}
			in.Device().SetHealth(r.Status.Health, r.Status.Reason)
		}
	}
	return features
}

// Suspects lists the devices that did not answer when they were last asked.
func (rs Records) Suspects() []string {
	var keys []string
	for key, r := range rs {
		if r.Condition.Reason == schema.CheckUnresponsive || r.Pending.Reason == schema.CheckUnresponsive {
			keys = append(keys, key)
		}
	}
	return keys
}

// Overdue lists the vanished devices whose time is up. The caller deletes those
// that no claim holds.
func (rs Records) Overdue(now time.Time, cfg config.Health) []string {
	var keys []string
	for key, r := range rs {
		if r.Gone() && r.Left() && now.Sub(r.MissingSince) >= cfg.KeepVanished.Duration {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// Deadlines lists the times at which a record can change by time alone.
func (rs Records) Deadlines(cfg config.Agent) []time.Time {
	var times []time.Time
	for _, r := range rs {
		if !r.PendingSince.IsZero() {
			times = append(times, r.PendingSince.Add(cfg.Health.Debounce.Duration))
		}
		for _, in := range r.Instances {
			if !in.MissingSince.IsZero() {
				times = append(times, in.MissingSince.Add(cfg.Health.Debounce.Duration))
			}
		}
		if r.Error != "" {
			times = append(times, r.ErrorAt.Add(cfg.Health.RecoverAfter.Duration))
		}
		if !r.MissingSince.IsZero() {
			times = append(times, r.MissingSince.Add(cfg.Health.KeepVanished.Duration), r.MissingSince.Add(cfg.KeepLastGood.Duration))
		}
	}
	return times
}

// Clear is an operator's word that a failure is dealt with. It forgets counted
// errors, and a vanished device altogether. What sysfs still shows, stays.
func (rs Records) Clear(key string, now time.Time, cfg config.Health) {
	r := rs[key]
	if r.Left() {
		delete(rs, key)
		return
	}
	r.Error, r.ErrorAt = "", time.Time{}
	r.settle(now, cfg)
}
