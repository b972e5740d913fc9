package report

import (
	"cmp"
	"slices"

	"github.com/nodeslice/nodeslice/internal/machine/view"
	"github.com/nodeslice/nodeslice/internal/schema"
)

// attention collects the findings of all machines.
type attention struct {
	// nodesWith has the nodes on which each finding was made.
	nodesWith map[schema.Finding][]string
	// order has the findings as they first appeared.
	order []schema.Finding
	// unknown has the nodes of whose health nothing is known.
	unknown []string
}

func (a *attention) add(node string, m view.Machine) {
	if state(m) == stateUnknown {
		a.unknown = append(a.unknown, node)
	}
	if a.nodesWith == nil {
		a.nodesWith = map[schema.Finding][]string{}
	}
	for _, f := range m.Findings {
		if a.nodesWith[f] == nil {
			a.order = append(a.order, f)
		}
		a.nodesWith[f] = append(a.nodesWith[f], node)
	}
}

// issue is all findings of one check and severity.
type issue struct {
	Severity schema.Severity
	Check    string
	// Cases has the most common of the findings, and MoreCases counts the others.
	Cases     []findingCase
	MoreCases int
	nodes     map[string]bool
}

// Machines counts the machines that have the issue.
func (i issue) Machines() int { return len(i.nodes) }

// NextStep says what to do about the issue, if the check is one of this release's.
func (i issue) NextStep() string {
	check, _ := schema.CheckNamed(i.Check)
	return check.NextStep
}

// findingCase is one finding, and the nodes on which it was made.
type findingCase struct {
	schema.Finding
	Nodes excerpt
}

// issues returns what has failed or is degraded, and then the notes. The worst
// come first, and among equals the most widespread.
func (a *attention) issues() (problems, notes []issue) {
	findings := slices.Clone(a.order)
	slices.SortStableFunc(findings, func(x, y schema.Finding) int { return len(a.nodesWith[y]) - len(a.nodesWith[x]) })

	var all []issue
	position := map[schema.Finding]int{}
	for _, f := range findings {
		key := schema.Finding{Check: f.Check, Severity: f.Severity}
		if _, ok := position[key]; !ok {
			position[key] = len(all)
			all = append(all, issue{Severity: f.Severity, Check: f.Check, nodes: map[string]bool{}})
		}
		all[position[key]].add(f, a.nodesWith[f])
	}
	slices.SortStableFunc(all, func(x, y issue) int {
		return cmp.Or(y.Severity.Rank()-x.Severity.Rank(), y.Machines()-x.Machines())
	})
	for _, i := range all[:min(len(all), maxIssues)] {
		if i.Severity.Rank() > schema.Note.Rank() {
			problems = append(problems, i)
		} else {
			notes = append(notes, i)
		}
	}
	return problems, notes
}

func (i *issue) add(f schema.Finding, nodes []string) {
	for _, node := range nodes {
		i.nodes[node] = true
	}
	if len(i.Cases) < maxCases {
		i.Cases = append(i.Cases, findingCase{f, excerptOf(nodes, maxNames)})
	} else {
		i.MoreCases++
	}
}
