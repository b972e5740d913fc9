// Package verdict is the answer of `nodeslice check`, and its forms for programs.
package verdict

import (
	"slices"

	"github.com/nodeslice/nodeslice/internal/input/config"
	"github.com/nodeslice/nodeslice/internal/machine/check"
	"github.com/nodeslice/nodeslice/internal/machine/probe"
	"github.com/nodeslice/nodeslice/internal/schema"
)

// Verdict is about all machines that were checked.
type Verdict struct {
	Machines []Machine `json:"machines"`
}

// Machine is the verdict on one machine.
type Machine struct {
	Name string `json:"name"`
	// Findings has the worst first.
	Findings []schema.Finding `json:"findings"`
	// Ignored is what check.ignore has silenced.
	Ignored    []schema.Finding `json:"ignored,omitempty"`
	NotChecked []Unchecked      `json:"notChecked,omitempty"`
	// Models names the product behind each finding's device, where that is known.
	Models map[string]string `json:"-"`

	outline check.Outline
}

// Unchecked is the checks that could not run for one reason.
type Unchecked struct {
	Checks []string `json:"checks"`
	// Devices is empty if they could not run at all.
	Devices []string `json:"devices,omitempty"`
	Why     string   `json:"why"`
}

// Of keeps what a verdict needs of a machine.
func Of(name string, outcome probe.Outcome) Machine {
	features := outcome.Spec.Features
	m := Machine{
		Name: name, Findings: append([]schema.Finding{}, schema.Findings(features)...), Ignored: outcome.Ignored,
		NotChecked: groupGaps(outcome.Gaps), Models: map[string]string{}, outline: check.NewOutline(features, outcome.Uplinks),
	}
	for _, d := range schema.Devices(features, schema.FunctionFeatures()...) {
		for _, name := range []string{d.HealthKey(), d.Label()} {
			if m.Models[name] == "" && d.Parent() == "" {
				m.Models[name] = d.Model()
			}
		}
	}
	return m
}

func groupGaps(gaps []check.Gap) []Unchecked {
	var groups []Unchecked
	for _, gap := range gaps {
		if gap.Why == "" {
			continue
		}
		i := slices.IndexFunc(groups, func(u Unchecked) bool { return u.Why == gap.Why })
		if i < 0 {
			i, groups = len(groups), append(groups, Unchecked{Why: gap.Why})
		}
		if !slices.Contains(groups[i].Checks, gap.Check) {
			groups[i].Checks = append(groups[i].Checks, gap.Check)
		}
		if gap.Device != "" && !slices.Contains(groups[i].Devices, gap.Device) {
			groups[i].Devices = append(groups[i].Devices, gap.Device)
		}
	}
	return groups
}

// New compares the machines with each other, and adds how the odd ones differ.
func New(machines []Machine, ignore []config.Ignore) Verdict {
	outlines := make([]check.Outline, len(machines))
	for i, m := range machines {
		outlines[i] = m.outline
	}
	for i, differences := range check.CompareRack(outlines) {
		m := &machines[i]
		kept, ignored := check.Silence(differences, ignore)
		m.Findings = append(m.Findings, check.Published(kept)...)
		slices.SortStableFunc(m.Findings, func(a, b schema.Finding) int { return b.Severity.Rank() - a.Severity.Rank() })
		m.Ignored = append(m.Ignored, check.Published(ignored)...)
	}
	return Verdict{machines}
}

// Count counts the findings of one severity.
func (m Machine) Count(severity schema.Severity) (n int) {
	for _, f := range m.Findings {
		if f.Severity == severity {
			n++
		}
	}
	return n
}

// Faulty reports whether the machine has a finding above a note.
func (m Machine) Faulty() bool { return m.Count(schema.Note) < len(m.Findings) }

// Faulty reports whether any machine is.
func (v Verdict) Faulty() bool { return slices.ContainsFunc(v.Machines, Machine.Faulty) }
