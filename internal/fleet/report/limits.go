package report

import (
	"github.com/nodeslice/nodeslice/internal/text"
)

// These limits keep the page short enough to read, and under 20 MB for 5,000 nodes
// even if no two are alike. The page says where it leaves something out, and the
// tables have every machine and finding.
const (
	maxNames      = 6   // of nodes, in one place
	maxUnreadable = 50  // errors
	maxIssues     = 100 // checks that have findings
	maxCases      = 5   // different findings of one check
	maxOdd        = 10  // groups, under "Needs attention"
	maxGroups     = 300
	maxChanges    = 8   // for one group
	maxLineBytes  = 400 // of one change or error
	// maxPictureBytes is for all pictures together. One of an 8-GPU server has about 25 kB.
	maxPictureBytes = 6 << 20
)

// excerpt is the start of a list.
type excerpt struct {
	Shown []string
	// More counts what is left out, and Total everything.
	More, Total int
}

func excerptOf(all []string, limit int) excerpt {
	e := excerpt{More: max(len(all)-limit, 0), Total: len(all)}
	for _, line := range all[:min(len(all), limit)] {
		e.Shown = append(e.Shown, shorten(line))
	}
	return e
}

func shorten(line string) string {
	if line = text.Printable(line); len(line) > maxLineBytes {
		return text.Cut(line, maxLineBytes) + "…"
	}
	return line
}
