package health

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/input/config"
	"github.com/nodeslice/nodeslice/internal/machine/check"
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

func (s Status) evicts(cfg config.Health) bool {
	return s.Health == schema.HealthFailed && cfg.Evicts(s.Reason)
}

// Records holds a Record for each device, by its schema.Device.HealthKey.
type Records map[string]*Record

// Record is what is known of one device.
type Record struct {
	// Status is what is published. Since is when its Health last changed, or when
	// it began to evict: a pod's tolerationSeconds count from then.
	Status Status    `json:"status"`
	Since  time.Time `json:"since"`

	// Instances are the device's entries as last probed, the most telling first.
	// MissingSince is set while the probe reports none of them, and Removed if that is
	// because the device is out of the machine.
	Instances    []Instance `json:"instances"`
	MissingSince time.Time  `json:"missingSince,omitzero"`
	Removed      bool       `json:"removed,omitempty"`

	firstRelease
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

// id is the same for one entry in each probe.
func (in Instance) id(table schema.Table) string {
	declared, _ := table.Feature(in.Feature, schema.Instances)
	return in.Feature + " " + strings.Join(in.Device().Identity(declared), " ")
}

// instances groups the entries that have health by their key. The order of the features
// decides the kind in a device's metric, which must not change.
func instances(features nfd.Features) map[string][]Instance {
	devices := map[string][]Instance{}
	for _, name := range []string{schema.Accelerator, schema.NIC, schema.PCI, schema.Disk, schema.VF, schema.Partition} {
		for i, d := range schema.Devices(features, name) {
			if key := d.HealthKey(); key != "" {
				devices[key] = append(devices[key], Instance{Feature: name, Index: i, Elements: d.Elements})
			}
		}
	}
	return devices
}

// remember takes the device's probed instances. One that has dropped out while
// others are there stays for the debounce time: a card that is being removed
// loses its network port a moment before its PCI function.
func (r *Record) remember(found []Instance, table schema.Table, now time.Time, debounce time.Duration) {
	probed := map[string]bool{}
	for _, in := range found {
		probed[in.id(table)] = true
	}
	kept := slices.Clone(found)
	for _, in := range r.Instances {
		if in.MissingSince.IsZero() {
			in.MissingSince = now
		}
		if !probed[in.id(table)] && (len(found) == 0 || now.Sub(in.MissingSince) < debounce) {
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

// settle derives Status from the findings that affect the device, of which the worst is
// first. A device has only one reason, so one that evicts is preferred.
func (r *Record) settle(findings []check.Finding, now time.Time, cfg config.Health) {
	status := Status{Health: schema.HealthOK}
	for i, f := range findings {
		if next := (Status{string(f.Severity), f.Check}); i == 0 || next.evicts(cfg) && !status.evicts(cfg) {
			status = next
		}
	}
	if status.Health != r.Status.Health || status.evicts(cfg) && !r.Status.evicts(cfg) {
		r.Since = now
	}
	r.Status = status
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
	table := schema.Hardware()
	for key, found := range instances(features) {
		r := rs[key]
		if r == nil {
			continue
		}
		places := map[string]int{}
		for _, in := range found {
			places[in.id(table)] = in.Index
			in.Device().SetHealth(r.Status.Health, r.Status.Reason)
		}
		for i, in := range r.Instances {
			if index, ok := places[in.id(table)]; ok {
				r.Instances[i].Index = index
			}
		}
	}
	return features
}
