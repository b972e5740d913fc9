// Package report writes one HTML page about many machines: what needs attention,
// the groups of like machines, tables to sort and filter, and a picture of each group.
package report

import (
	"bufio"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/fleet"
	"github.com/nodeslice/nodeslice/internal/machine/check"
	"github.com/nodeslice/nodeslice/internal/machine/diff"
	"github.com/nodeslice/nodeslice/internal/machine/picture"
	"github.com/nodeslice/nodeslice/internal/machine/view"
	"github.com/nodeslice/nodeslice/internal/machine/words"
	"github.com/nodeslice/nodeslice/internal/schema"
	"github.com/nodeslice/nodeslice/internal/text"
)

var (
	//go:embed page.html
	pageTemplate string
	//go:embed page.css
	pageStyle string
	//go:embed page.js
	pageScript string
)

// Report collects machines. It keeps the features of only one machine of each group.
type Report struct {
	comparison *diff.Comparison
	members    map[*diff.Group]members
	// groupOf has the group of each of the nodes.
	nodes   []string
	groupOf []*diff.Group

	tables    *tables
	attention attention
	gaps      gaps
	totals    totals
}

// totals counts machines and their devices.
type totals struct {
	// States counts the machines by their state.
	States            map[string]int
	GPUs, HealthyGPUs int
}

// New returns an empty report.
func New() *Report {
	return &Report{
		comparison: diff.New(false),
		members:    map[*diff.Group]members{},
		tables:     newTables(),
		gaps:       gaps{},
		totals:     totals{States: map[string]int{}},
	}
}

// Entry is a machine that is ready to be added.
type Entry struct {
	name     string
	features nfd.Features
	machine  view.Machine
	gaps     []check.Gap
	compared diff.Prepared
	rows     [][]row // for each table
}

// Prepare does the slow part of adding a machine. It is safe for concurrent use.
func (r *Report) Prepare(m fleet.Machine) Entry {
	name, machine := text.Printable(m.Name), view.New(m.Spec.Features)
	return Entry{name, m.Spec.Features, machine, m.Gaps, r.comparison.Prepare(name, m.Spec), r.tables.rowsOf(machine)}
}

// Add adds a machine.
func (r *Report) Add(e Entry) {
	group := r.comparison.AddPrepared(e.compared)
	if len(group.Nodes) == 1 {
		r.members[group] = members{first: e.features, states: map[string]int{}}
	}
	r.members[group].states[state(e.machine)]++
	r.nodes, r.groupOf = append(r.nodes, e.name), append(r.groupOf, group)
	r.tables.add(e.rows)
	r.attention.add(e.name, e.machine)
	r.gaps.add(e.name, e.gaps)

	r.totals.States[state(e.machine)]++
	for _, gpu := range e.machine.GPUs() {
		r.totals.GPUs++
		if gpu[schema.ElemHealth] == schema.HealthOK {
			r.totals.HealthyGPUs++
		}
	}
}

// stateUnknown is the state of a machine that nodeslice has not probed, such as a
// node with only nfd-worker's features.
const stateUnknown = "unknown"

// state is a machine's worst finding, where notes do not count.
func state(m view.Machine) string {
	switch {
	case len(m.Findings) > 0 && m.Findings[0].Severity.Rank() > schema.Note.Rank():
		return string(m.Findings[0].Severity)
	case len(m.System)+len(m.CPU)+len(m.Memory)+len(m.Summary)+len(m.PCI)+len(m.Accelerators)+len(m.NICs)+len(m.Disks) == 0:
		return stateUnknown
	}
	return schema.HealthOK
}

// page is what page.html shows.
type page struct {
	Machines int
	totals
	Unreadable, Unknown excerpt
	Problems, Notes     []issue
	Gaps                []gapLine
	groups
	Data data

	Style      template.CSS
	Script     template.JS
	ScriptHash string
}

// Write writes the page. unreadable has the error of each machine that is missing from it.
func (r *Report) Write(w io.Writer, unreadable []string) error {
	layout, err := template.New("page").Funcs(template.FuncMap{"count": words.Count[int]}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	hash := sha256.Sum256([]byte(pageScript))
	p := page{
		Machines:   len(r.nodes),
		totals:     r.totals,
		Unreadable: excerptOf(unreadable, maxUnreadable),
		Unknown:    excerptOf(r.attention.unknown, maxNames),
		Gaps:       r.gaps.lines(),
		Style:      template.CSS(pageStyle + picture.Style),
		Script:     template.JS(pageScript),
		ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
	}
	p.Problems, p.Notes = r.attention.issues()
	sorted := r.comparison.Report().Groups
	numbers := map[*diff.Group]int{}
	for i, group := range sorted {
		numbers[group] = i + 1
	}
	p.groups = describeGroups(sorted, r.members)
	p.Data = r.tables.data(r.nodes)
	for _, group := range r.groupOf {
		p.Data.Groups = append(p.Data.Groups, numbers[group])
	}

	buffered := bufio.NewWriter(w)
	if err := layout.Execute(buffered, p); err != nil {
		return err
	}
	return buffered.Flush()
}
