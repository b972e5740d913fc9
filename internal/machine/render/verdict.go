package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nodeslice/nodeslice/internal/machine/verdict"
	"github.com/nodeslice/nodeslice/internal/machine/words"
	"github.com/nodeslice/nodeslice/internal/schema"
	"github.com/nodeslice/nodeslice/internal/text"
)

// maxNames is how many machines or devices a line names before it counts the rest.
const maxNames = 8

// Verdict shows what check found: the verdict, the findings, and what it could not see.
func (s Screen) Verdict(v verdict.Verdict) string {
	var paragraphs []string
	if len(v.Machines) > 1 {
		paragraphs = append(paragraphs, s.rackVerdict(v.Machines))
	}
	for _, m := range v.Machines {
		if len(v.Machines) == 1 || len(m.Findings)+len(m.Ignored) > 0 {
			paragraphs = append(paragraphs, s.machineVerdict(m)...)
		}
	}
	if gaps := s.notChecked(v.Machines); gaps != "" {
		paragraphs = append(paragraphs, gaps)
	}
	return strings.Join(paragraphs, "\n")
}

func (s Screen) rackVerdict(machines []verdict.Machine) string {
	var faulty, odd []string
	for _, m := range machines {
		if m.Faulty() {
			faulty = append(faulty, m.Name)
		}
		if slices.ContainsFunc(m.Findings, func(f schema.Finding) bool { return f.Check == schema.CheckUnlikeRest }) {
			odd = append(odd, m.Name)
		}
	}
	out := s.paint(green, fmt.Sprintf("No fault found in %d machines.", len(machines))) + "\n"
	if len(faulty) > 0 {
		out = s.paint(red, fmt.Sprintf("Faults in %d of %d machines:", len(faulty), len(machines))) + " " + someNames(faulty) + "\n"
	}
	return out + words.If(len(odd) > 0, "Unlike the rest: "+someNames(odd)+"\n")
}

func (s Screen) machineVerdict(m verdict.Machine) []string {
	failed, degraded, notes := m.Count(schema.Failed), m.Count(schema.Degraded), m.Count(schema.Note)
	// "Healthy" is only for a machine at which every check could look.
	word := s.paint(green, "healthy")
	switch {
	case failed > 0:
		word = s.paint(red, "failed")
	case m.Faulty():
		word = s.paint(yellow, "degraded")
	case len(m.NotChecked)+len(m.Ignored) > 0:
		word = s.paint(green, "no fault found")
	}
	counts := words.Join(", ", words.If(failed > 0, fmt.Sprint(failed, " failed")), words.If(degraded > 0, fmt.Sprint(degraded, " degraded")),
		words.If(notes > 0, words.Count(notes, "note")), words.If(len(m.Ignored) > 0, fmt.Sprint(len(m.Ignored), " ignored")))
	paragraphs := []string{s.paint(bold, text.Printable(m.Name)) + ": " + word + words.If(counts != "", " ("+counts+")") + "\n"}

	const indent = "            "
	for _, f := range m.Findings {
		style := map[schema.Severity]string{schema.Failed: red, schema.Degraded: yellow}[f.Severity]
		part := words.Join(" ", f.Device, words.If(m.Models[f.Device] != "", "("+m.Models[f.Device]+")"))
		out := "  " + s.paint(style, fmt.Sprintf("%-9s", text.Printable(string(f.Severity)))) + " " + text.Printable(f.Check+": "+part) + "\n"
		out += wrap(indent, text.Printable(f.Message), s.columns())
		if check, ok := schema.CheckNamed(f.Check); ok {
			out += wrap(indent+"Next: ", check.NextStep, s.columns())
		}
		paragraphs = append(paragraphs, out)
	}
	ignored := ""
	for _, f := range m.Ignored {
		ignored += "  ignored   " + text.Printable(f.Check+": "+f.Device) + ", by check.ignore\n"
	}
	if ignored != "" {
		paragraphs = append(paragraphs, ignored)
	}
	return paragraphs
}

// notChecked says each reason once, since a rack's machines mostly share them.
func (s Screen) notChecked(machines []verdict.Machine) string {
	var lines []string
	where := map[string][]string{}
	for _, m := range machines {
		for _, gap := range m.NotChecked {
			line := strings.Join(gap.Checks, ", ")
			if len(machines) == 1 && len(gap.Devices) > 0 {
				line += " on " + someNames(gap.Devices)
			}
			if line += ": " + gap.Why; where[line] == nil {
				lines = append(lines, line)
			}
			where[line] = append(where[line], m.Name)
		}
	}
	if lines == nil {
		return ""
	}
	out := s.paint(bold, "Not checked") + "\n"
	for _, line := range lines {
		if len(where[line]) < len(machines) {
			line += " (" + someNames(where[line]) + ")"
		}
		out += wrap("- ", text.Printable(line)+".", s.columns())
	}
	return out
}

func someNames(names []string) string {
	rest := words.If(len(names) > maxNames, fmt.Sprintf(" and %d more", len(names)-maxNames))
	return text.Printable(strings.Join(names[:min(len(names), maxNames)], ", ")) + rest
}
