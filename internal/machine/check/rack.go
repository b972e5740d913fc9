package check

import (
	"cmp"
	"fmt"
	"slices"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/schema"
)

// Outline is the little that it takes to compare a machine with others.
type Outline struct {
	product string
	spec    Spec
	units   map[string][]unit
	drives  []drive
}

// NewOutline keeps only a machine's accelerators, NICs and disks of its features.
func NewOutline(features nfd.Features, uplinks Uplinks) Outline {
	o := Outline{features.Attributes[schema.System].Elements["product"], NewSpec(features, uplinks), map[string][]unit{}, drivesOf(features)}
	for _, s := range o.spec.sections() {
		if _, ok := features.Instances[s.feature]; ok {
			o.units[s.feature] = unitsOf(features, uplinks, s.feature)
		}
	}
	return o
}

// CompareRack returns, for each machine, how it differs from the usual machine of its
// model. Machines of one model are often built differently on purpose, so it is only a
// fault to have some of a kind of device but fewer than the rest, or less memory.
func CompareRack(outlines []Outline) [][]Finding {
	findings := make([][]Finding, len(outlines))
	indexes := make([]int, len(outlines))
	for i := range indexes {
		indexes[i] = i
	}
	for _, model := range groupBy(indexes, func(i int) string { return outlines[i].product }) {
		if len(model) < 3 {
			continue
		}
		specs := make([]Spec, len(model))
		for n, i := range model {
			specs[n] = outlines[i].spec
		}
		usual, fullest := usualSpec(specs)
		for _, i := range model {
			findings[i] = append(outlines[i].differences(usual), outlines[i].lacks(fullest)...)
		}
	}
	return findings
}

// usualSpec finds each part of the spec by itself, so that machines which differ in one
// way still count for the others. It leaves out the parts on which they do not agree, and
// for those, fullest has the devices of the machine that has the most.
func usualSpec(specs []Spec) (usual, fullest Spec) {
	usual.MemoryBytes = usualMemory(specs)
	if alike := commonest(specs, func(s Spec) string { return fmt.Sprint(s.CPU) }); alike != nil {
		usual.CPU = alike[0].CPU
	}
	for i, section := range usual.sections() {
		groups := func(s Spec) []Group { return *s.sections()[i].groups }
		alike := commonest(specs, func(s Spec) string { return fmt.Sprint(productCounts(groups(s))) })
		if same := commonest(alike, func(s Spec) string { return fmt.Sprint(groups(s)) }); same != nil {
			*section.groups = groups(same[0])
		} else if alike != nil { // they agree on the devices, but not on their links or firmware
			*section.groups = withoutSettings(groups(alike[0]))
		} else {
			most := slices.MaxFunc(specs, func(a, b Spec) int { return countDevices(groups(a)) - countDevices(groups(b)) })
			*fullest.sections()[i].groups = withoutSettings(groups(most))
		}
	}
	return usual, fullest
}

func withoutSettings(groups []Group) (plain []Group) {
	for _, g := range groups {
		product := g.identity()
		product.Model = g.Model
		plain = append(plain, Group{g.Count, product})
	}
	return plain
}

func countDevices(groups []Group) (count int) {
	for _, g := range groups {
		count += g.Count
	}
	return count
}

// productCounts counts devices by what they are, however they are set up.
func productCounts(groups []Group) map[Product]int {
	counts := map[Product]int{}
	for _, g := range groups {
		counts[g.identity()] += g.Count
	}
	return counts
}

// commonest returns the specs with the key that more of them have than any other, or nil.
func commonest(specs []Spec, key func(Spec) string) []Spec {
	alike := groupBy(specs, key)
	slices.SortStableFunc(alike, func(a, b []Spec) int { return cmp.Compare(len(b), len(a)) })
	if len(alike) == 0 || len(alike) > 1 && len(alike[0]) == len(alike[1]) {
		return nil
	}
	return alike[0]
}

// usualMemory returns the median if most machines are near it, and else 0.
func usualMemory(specs []Spec) int64 {
	sorted := slices.SortedFunc(slices.Values(specs), func(a, b Spec) int { return cmp.Compare(a.MemoryBytes, b.MemoryBytes) })
	median := sorted[len(sorted)/2].MemoryBytes
	near := func(s Spec) bool { return max(s.MemoryBytes-median, median-s.MemoryBytes) <= memorySlack(median) }
	if 2*countIf(specs, near) > len(specs) {
		return median
	}
	return 0
}

// compare holds the machine to another's spec.
func (o Outline) compare(spec Spec, standard string) []Finding {
	c := comparison{Report: &Report{}, standard: standard, drives: o.drives}
	c.processors(&spec, o.spec)
	for _, s := range spec.sections() {
		if units, ok := o.units[s.feature]; ok {
			c.devices(s, slices.Clone(units))
		}
	}
	return c.Conditions
}

// isShort reports whether a finding is that the machine has some of a device, but too few.
func (o Outline) isShort(f Finding) bool {
	for _, units := range o.units {
		if f.IsLoss() && slices.ContainsFunc(units, func(u unit) bool { return cmp.Or(u.IDs, u.Model) == f.Device }) {
			return true
		}
	}
	return false
}

func (o Outline) differences(usual Spec) (findings []Finding) {
	for _, f := range o.compare(usual, "the usual machine") {
		severity := schema.Note
		if o.isShort(f) || f.Device == memoryDevice && f.Severity == schema.Failed {
			severity = schema.Degraded
		}
		findings = append(findings, asUnlikeRest(f, severity))
	}
	return findings
}

// lacks gives only notes, since a rack without a majority may have been built in two ways.
func (o Outline) lacks(fullest Spec) (findings []Finding) {
	for _, f := range o.compare(fullest, "another machine") {
		if o.isShort(f) {
			findings = append(findings, asUnlikeRest(f, schema.Note))
		}
	}
	return findings
}

func asUnlikeRest(f Finding, severity schema.Severity) Finding {
	f.Check, f.Severity, f.Affects = schema.CheckUnlikeRest, severity, nil
	return f
}
