package render

import (
	"fmt"
	"strings"

	"github.com/nodeslice/nodeslice/internal/machine/view"
)

// findings lists a machine's findings, the worst first. Verdict says more about each.
func (s Screen) findings(m view.Machine) string {
	if len(m.Findings) == 0 {
		return ""
	}
	var out strings.Builder
	out.WriteString(s.paint(yellow, "Worth a look") + "\n")
	for _, f := range m.Findings {
		severity := string(f.Severity)
		lines := wrap("- ", fmt.Sprintf("%s (%s, %s): %s", f.Device, severity, f.Check, f.Message), s.columns())
		// Colour is added after wrapping, which would count its escape sequences.
		out.WriteString(strings.Replace(lines, "("+severity, "("+s.paint(severityStyle(f.Severity), severity), 1))
	}
	return out.String()
}
