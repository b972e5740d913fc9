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
	product      string
	spec         Spec
	units        map[string][]unit
	hiddenDrives int
}

// NewOutline keeps only a machine's accelerators, NICs and disks of its features.
func NewOutline(features nfd.Features, uplinks Uplinks) Outline {
	o := Outline{features.Attributes[schema.System].Elements["product"], NewSpec(features, uplinks), map[string][]unit{}, hiddenDrives(features)}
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
		if usual, ok := usualSpec(outlines, model); ok {
			for _, i := range model {
				findings[i] = outlines[i].differences(usual)
			}
		}
	}
	return findings
}

// usualSpec returns the spec that more machines have than any other, if two do.
func usualSpec(outlines []Outline, model []int) (Spec, bool) {
	alike := groupBy(model, func(i int) string {
		spec := outlines[i].spec
		spec.MemoryBytes = 0 // it differs a little between like machines
		return fmt.Sprint(spec)
	})
	slices.SortStableFunc(alike, func(a, b []int) int { return cmp.Compare(len(b), len(a)) })
	if len(model) < 3 || len(alike) > 1 && len(alike[0]) == len(alike[1]) {
		return Spec{}, false
	}
	slices.SortFunc(alike[0], func(a, b int) int { return cmp.Compare(outlines[a].spec.MemoryBytes, outlines[b].spec.MemoryBytes) })
	return outlines[alike[0][len(alike[0])/2]].spec, true
}

func (o Outline) differences(usual Spec) []Finding {
	c := comparison{Report: &Report{}, standard: "the usual machine", hiddenDrives: o.hiddenDrives}
	c.processors(&usual, o.spec)
	has := map[string]bool{}
	for _, s := range usual.sections() {
		if units, ok := o.units[s.feature]; ok {
			c.devices(s, slices.Clone(units))
			for _, u := range units {
				has[cmp.Or(u.IDs, u.Model)] = true
			}
		}
	}
	for i, f := range c.Conditions {
		severity := schema.Note
		if f.IsLoss() && has[f.Device] || f.Device == memoryDevice && f.Severity == schema.Failed {
			severity = schema.Degraded
		}
		c.Conditions[i].Check, c.Conditions[i].Severity, c.Conditions[i].Affects = schema.CheckUnlikeRest, severity, nil
	}
	return c.Conditions
}
