package lint

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/nodeslice/nodeslice/internal/text"
)

// maxText is how much of the offending text a finding shows.
const maxText = 100

// place is a spot in a document. One that does not exist has no node, and the line
// and key of the nearest that does.
type place struct {
	node *yaml.Node
	key  string
	line int
}

func (p place) present() bool { return p.node != nil && p.node.Tag != "!!null" }

func target(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// fields returns the entries of a mapping, with those of its merge keys.
func (p place) fields() map[string]place {
	all := map[string]place{}
	// A mapping can be merged many times, even into itself.
	visited := map[*yaml.Node]bool{}
	var add func(mapping *yaml.Node)
	add = func(mapping *yaml.Node) {
		if mapping == nil || mapping.Kind != yaml.MappingNode || visited[mapping] {
			return
		}
		visited[mapping] = true
		var merged []*yaml.Node
		for pair := range slices.Chunk(mapping.Content, 2) {
			key, value := target(pair[0]), target(pair[1])
			switch _, set := all[key.Value]; {
			case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
				merged = append(merged, value.Content...)
			case key.Tag == "!!merge":
				merged = append(merged, value)
			case !set:
				all[key.Value] = place{value, key.Value, key.Line}
			}
		}
		for _, source := range merged {
			add(target(source))
		}
	}
	add(p.node)
	return all
}

func (p place) field(name string) place { return p.among(p.fields(), name) }

// among picks one of p's fields, for callers that need many.
func (p place) among(fields map[string]place, name string) place {
	if field, ok := fields[name]; ok {
		return field
	}
	return place{key: p.text(), line: p.line}
}

func (p place) item(i int) place {
	if p.node == nil || p.node.Kind != yaml.SequenceNode || i >= len(p.node.Content) {
		return place{key: p.text(), line: p.line}
	}
	return place{node: target(p.node.Content[i]), line: p.node.Content[i].Line}
}

// within returns the place of a line of a text, counted from 1.
func (p place) within(line int) place {
	if p.node == nil {
		return p
	}
	lines := strings.Split(p.node.Value, "\n")
	if p.node.Style != yaml.LiteralStyle || line < 1 || line > len(lines) {
		return p
	}
	return place{key: strings.TrimSpace(lines[line-1]), line: p.node.Line + line}
}

// text returns the start of what is written there.
func (p place) text() string {
	var b strings.Builder
	b.WriteString(p.key)
	if p.node != nil {
		if p.key != "" {
			b.WriteString(": ")
		}
		flow(&b, p.node)
	}
	if b.Len() > maxText {
		return text.Cut(b.String(), maxText) + "..."
	}
	return b.String()
}

// flow writes a node on one line, and stops soon after maxText.
func flow(b *strings.Builder, node *yaml.Node) {
	node = target(node)
	if node.Kind == yaml.ScalarNode {
		if value := text.Cut(node.Value, maxText+1); node.Style == 0 {
			b.WriteString(value)
		} else {
			b.WriteString(`"` + value + `"`)
		}
		return
	}
	brackets := "[]"
	if node.Kind == yaml.MappingNode {
		brackets = "{}"
	}
	b.WriteByte(brackets[0])
	for i := 0; i < len(node.Content) && b.Len() <= maxText; i++ {
		if node.Kind == yaml.MappingNode && i%2 == 1 {
			b.WriteString(": ")
		} else if i > 0 {
			b.WriteString(", ")
		}
		flow(b, node.Content[i])
	}
	b.WriteByte(brackets[1])
}
