package manifest

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Walk calls visit for each value in the document, in the order written, with its
// text if it has any. It does not follow aliases, so it meets each value once.
func (d *Document) Walk(visit func(path Path, text string)) {
	walk(d.tree(), nil, visit)
}

func walk(n *yaml.Node, path Path, visit func(Path, string)) {
	switch visit(path, n.Value); n.Kind {
	case yaml.MappingNode:
		for pair := range slices.Chunk(n.Content, 2) {
			walk(pair[1], path.Field(pair[0].Value), visit)
		}
	case yaml.SequenceNode:
		for i, item := range n.Content {
			walk(item, path.Item(i), visit)
		}
	}
}

// Embedded returns the objects in a text that is itself YAML or JSON, such as a
// file in a ConfigMap. Their lines are those of the outer file.
func (d *Document) Embedded(path Path) ([]*Document, error) {
	e, found := d.find(path)
	if !found {
		return nil, nil
	}
	var inner []*Document
	s := &stream{file: path.String(), notes: d.notes, each: func(doc *Document) error {
		inner = append(inner, doc)
		return nil
	}}
	if err := s.read(strings.NewReader(e.value.Value)); err != nil {
		return nil, d.Errorf("line %d: %w", e.line, err)
	}
	for _, doc := range inner {
		doc.File, doc.Index = d.File, d.Index
		moveInto(doc.tree(), e.value)
	}
	return inner, nil
}

// moveInto turns the lines of a tree into lines of the file that has its text. Only
// a block that starts with "|" has more than one.
func moveInto(n, text *yaml.Node) {
	if text.Style == yaml.LiteralStyle {
		n.Line += text.Line
	} else {
		n.Line = text.Line
		if n.Style == yaml.LiteralStyle {
			n.Style = yaml.DoubleQuotedStyle
		}
	}
	for _, child := range n.Content {
		moveInto(child, text)
	}
}
