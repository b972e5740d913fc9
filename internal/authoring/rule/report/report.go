// Package report writes the results of rule test, for a person or as JSON.
package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/nodeslice/nodeslice/internal/authoring/rule"
	"github.com/nodeslice/nodeslice/internal/fleet/tally"
	"github.com/nodeslice/nodeslice/internal/machine/words"
)

// Options shapes a report.
type Options struct {
	// Wide lists every node and group, not only the first few.
	Wide bool
	// Changes adds what would change on the cluster's Nodes.
	Changes bool
}

// Write reports on one node in full, and on many by groups with the same result.
func Write(w io.Writer, results []rule.Result, options Options) error {
	p := tally.NewPrinter(w, options.Wide)
	if len(results) == 1 {
		one(p, results[0])
	} else if len(results) > 1 {
		many(p, results)
	}
	if options.Changes {
		changes(p, results)
	}
	return p.Flush()
}

func one(p *tally.Printer, r rule.Result) {
	for _, o := range r.Rules {
		p.Line(0, "%-9s %s", verdict(o), title(o))
		p.Lines(12, details(o, true))
	}
	p.Line(0, "")
	lines := outputs(r.Labels, r.Annotations, rule.TaintMap(r.Taints), r.ExtendedResources)
	for _, group := range r.Groups {
		lines = append(lines, "group "+group)
	}
	if len(lines) == 0 {
		p.Line(0, "Node %s gets nothing.", r.Name)
	} else {
		p.Line(0, "Node %s gets:", r.Name)
		p.Lines(2, lines)
	}
	if len(r.Dropped) > 0 {
		p.Line(0, "")
		p.Line(0, "Dropped:")
		for _, d := range r.Dropped {
			p.Line(2, "%s", dropped(d))
		}
	}
}

func many(p *tally.Printer, results []rule.Result) {
	for i, first := range results[0].Rules {
		// Matches have a list of their own, so that larger groups of misses cannot push them off.
		var matched, others tally.Groups
		matches := 0
		for _, r := range results {
			o, groups := r.Rules[i], &others
			if o.Matched {
				groups = &matched
				matches++
			}
			// Nodes that miss for the same reason stay together, whatever their devices are called.
			groups.AddAlike(r.Name, verdict(o), details(o, false), func() []string { return details(o, true) })
		}
		if i > 0 {
			p.Line(0, "")
		}
		p.Line(0, "%s: %d of %d nodes match", title(first), matches, len(results))
		p.Groups(2, matched)
		p.Groups(2, others)
	}

	var members, drops tally.Groups
	for _, r := range results {
		for _, group := range r.Groups {
			members.Add(r.Name, "group "+group)
		}
		for _, d := range r.Dropped {
			drops.Add(r.Name, "dropped", dropped(d))
		}
	}
	p.Section("NodeFeatureGroups:", members)
	p.Section("Output that does not reach the Node:", drops)
}

func changes(p *tally.Printer, results []rule.Result) {
	var groups tally.Groups
	changed := 0
	for _, r := range results {
		var lines []string
		for _, c := range r.Changes {
			switch c.Action {
			case rule.Add:
				lines = append(lines, "+ "+Output(c.Kind, c.Key, c.To))
			case rule.Remove:
				lines = append(lines, "- "+Output(c.Kind, c.Key, c.From))
			default:
				lines = append(lines, fmt.Sprintf("~ %s (was %q)", Output(c.Kind, c.Key, c.To), c.From))
			}
		}
		if lines != nil {
			changed++
			groups.Add(r.Name, "changes", lines...)
		}
	}
	p.Line(0, "")
	p.Line(0, "%d of %s in the cluster would change.", changed, words.Count(len(results), "node"))
	p.Groups(2, groups)
}

func title(o rule.Outcome) string {
	if o.Kind == rule.KindGroup {
		return "group " + o.Object + "/" + o.Name
	}
	return o.Object + "/" + o.Name
}

func verdict(o rule.Outcome) string {
	switch {
	case o.Matched:
		return "match"
	case o.Error != "":
		return "FAILS"
	}
	return "no match"
}

func details(o rule.Outcome, devices bool) []string {
	switch {
	case o.Matched:
		lines := outputs(o.Labels, o.Annotations, rule.TaintMap(o.Taints), o.ExtendedResources)
		return appendOutputs(lines, "var", o.Vars)
	case o.Error != "":
		return []string{o.Error}
	}
	var lines []string
	for _, miss := range o.Why {
		if !devices {
			miss.Nearest = ""
		}
		lines = append(lines, Why(miss)...)
	}
	return lines
}

// Why describes a term that did not match.
func Why(m rule.Miss) []string {
	head := m.Term + " " + m.Feature + ":"
	switch {
	case m.Reason == rule.NoFeature && m.Feature == rule.Matched:
		return []string{head + " no rule has run before this one"}
	case m.Reason == rule.NoFeature:
		return []string{head + " the node has no such feature"}
	case m.Reason == rule.NoElements:
		return []string{head + " the node has none"}
	case m.Reason == rule.NoName:
		return []string{head + " no element has a name that is " + m.Mismatches[0].Wanted}
	case m.Nearest != "" && m.Devices == 1:
		head += " the only device is " + m.Nearest
	case m.Nearest != "":
		head += fmt.Sprintf(" the nearest of %d devices is %s", m.Devices, m.Nearest)
	}
	lines := []string{head}
	for _, mismatch := range m.Mismatches {
		had := "is absent"
		if mismatch.Had != nil && *mismatch.Had == "" {
			had = "is present, with no value"
		} else if mismatch.Had != nil {
			had = "is " + strconv.Quote(*mismatch.Had)
		}
		lines = append(lines, "  "+mismatch.Element+" "+had+", wanted "+mismatch.Wanted)
	}
	return lines
}

func outputs(labels, annotations, taints, resources map[string]string) (lines []string) {
	lines = appendOutputs(lines, rule.Label, labels)
	lines = appendOutputs(lines, rule.Annotation, annotations)
	lines = appendOutputs(lines, rule.Taint, taints)
	return appendOutputs(lines, rule.Resource, resources)
}

func appendOutputs(lines []string, kind string, values map[string]string) []string {
	if len(values) == 0 {
		return lines
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		lines = append(lines, Output(kind, key, values[key]))
	}
	return lines
}

// Output formats one label, annotation, taint or resource.
func Output(kind, key, value string) string {
	if colon := strings.LastIndex(key, ":"); kind == rule.Taint && colon >= 0 {
		if value != "" {
			key = key[:colon] + "=" + value + key[colon:]
		}
		return kind + " " + key
	}
	return kind + " " + key + "=" + value
}

func dropped(d rule.Dropped) string {
	return Output(d.Kind, d.Key, d.Value) + ": " + d.Reason
}
