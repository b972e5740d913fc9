// Package render shows a probe's features to a person, as a table or a tree.
package render

import (
	"fmt"
	"strings"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/schema"
	"github.com/nodeslice/nodeslice/internal/text"
)

// Screen describes where the output goes.
type Screen struct {
	// Width is the terminal's number of columns, or 0 if it is no terminal.
	Width int
	Color bool
}

// The styles are SGR parameters.
const (
	plain  = ""
	bold   = "1"
	red    = "31"
	yellow = "33"
)

func (s Screen) paint(style, words string) string {
	if !s.Color || style == plain || words == "" {
		return words
	}
	return "\x1b[" + style + "m" + words + "\x1b[0m"
}

// columns is the width to keep to where shortening or wrapping loses little.
func (s Screen) columns() int {
	return max(s.Width, 80)
}

// elements is an attribute set or an instance.
type elements map[string]string

// get is the only way in which text reaches the screen, so it removes escapes.
func (e elements) get(name string) string {
	return text.Printable(e[name])
}

// label names the device.
func (e elements) label() string {
	return text.Printable(schema.Device{Elements: e}.Label())
}

// int returns -1 for an element that is missing.
func (e elements) int(name string) int64 {
	return schema.Device{Elements: e}.Int(name)
}

// say puts an element into a format, or returns "" if it is missing.
func (e elements) say(format, name string) string {
	return when(e[name] != "", fmt.Sprintf(format, e.get(name)))
}

// machine is the features of one probe.
type machine struct {
	system, cpu, memory, summary                  elements
	nodes, caches, pci, accelerators, nics, disks []elements
}

func newMachine(features nfd.Features) machine {
	instances := func(name string) []elements {
		var list []elements
		for _, instance := range features.Instances[name].Elements {
			list = append(list, instance.Attributes)
		}
		return list
	}
	return machine{
		system: features.Attributes[schema.System].Elements, cpu: features.Attributes[schema.CPU].Elements,
		memory: features.Attributes[schema.Memory].Elements, summary: features.Attributes[schema.Summary].Elements,
		nodes: instances(schema.NUMA), caches: instances(schema.Cache), pci: instances(schema.PCI),
		accelerators: instances(schema.Accelerator), nics: instances(schema.NIC), disks: instances(schema.Disk),
	}
}

func when(condition bool, words string) string {
	if condition {
		return words
	}
	return ""
}

// join leaves out the parts that are empty.
func join(separator string, parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, separator)
}

func width(s string) int {
	return len([]rune(s))
}

func shorten(s string, limit int) string {
	if runes := []rune(s); len(runes) > limit {
		return strings.TrimRight(string(runes[:max(limit-1, 0)]), " ") + "…"
	}
	return s
}

// wrap breaks words into lines that start with first, and then with as many spaces.
func wrap(first, words string, limit int) string {
	var out strings.Builder
	line, empty := first, true
	for word := range strings.FieldsSeq(words) {
		if !empty && width(line)+1+width(word) > limit {
			out.WriteString(line + "\n")
			line, empty = strings.Repeat(" ", width(first)), true
		}
		line, empty = line+when(!empty, " ")+word, false
	}
	return out.String() + line + "\n"
}
