package report

import (
	"maps"
	"slices"
	"strings"

	"github.com/nodeslice/nodeslice/internal/machine/check"
)

// gaps collects what the checks could not look at, by the reason. Only a machine
// that is probed for the report tells that: a NodeFeature does not.
type gaps map[string]*gapsOfReason

type gapsOfReason struct {
	checks map[string]bool
	nodes  []string
}

func (g gaps) add(node string, found []check.Gap) {
	for _, gap := range found {
		if gap.Why == "" {
			continue
		}
		if g[gap.Why] == nil {
			g[gap.Why] = &gapsOfReason{checks: map[string]bool{}}
		}
		reason := g[gap.Why]
		reason.checks[gap.Check] = true
		if len(reason.nodes) == 0 || reason.nodes[len(reason.nodes)-1] != node {
			reason.nodes = append(reason.nodes, node)
		}
	}
}

// gapLine is one reason, as the page shows it.
type gapLine struct {
	Checks, Why string
	Nodes       excerpt
}

// lines has the reason that concerns most machines first.
func (g gaps) lines() []gapLine {
	var lines []gapLine
	for _, why := range slices.Sorted(maps.Keys(g)) {
		checks := strings.Join(slices.Sorted(maps.Keys(g[why].checks)), ", ")
		lines = append(lines, gapLine{checks, shorten(why), excerptOf(g[why].nodes, maxNames)})
	}
	slices.SortStableFunc(lines, func(a, b gapLine) int { return b.Nodes.Total - a.Nodes.Total })
	return lines[:min(len(lines), maxIssues)]
}
