package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// jsonParser turns JSON into the same tree as YAML gives.
type jsonParser struct {
	in      io.Reader
	decoder *json.Decoder

	read     int64   // bytes taken from in
	limit    int64   // read may not pass this
	newlines []int64 // offsets of those that the decoder has not passed
	line     int
}

func newJSONParser(in io.Reader, limit int64) *jsonParser {
	p := &jsonParser{in: in, limit: limit, line: 1}
	p.decoder = json.NewDecoder(p)
	p.decoder.UseNumber()
	return p
}

// Read feeds the decoder, which knows offsets but not lines or limits.
func (p *jsonParser) Read(buffer []byte) (int, error) {
	if p.read > p.limit {
		return 0, errObjectSize
	}
	n, err := p.in.Read(buffer)
	for i, b := range buffer[:n] {
		if b == '\n' {
			p.newlines = append(p.newlines, p.read+int64(i))
		}
	}
	p.read += int64(n)
	return n, err
}

// next returns the next token as a node without content, or nil for a closing bracket.
func (p *jsonParser) next() (*yaml.Node, error) {
	token, err := p.decoder.Token()
	for len(p.newlines) > 0 && p.newlines[0] < p.decoder.InputOffset() {
		p.newlines, p.line = p.newlines[1:], p.line+1
	}
	if err != nil {
		return nil, err
	}
	n := &yaml.Node{Kind: yaml.ScalarNode, Line: p.line}
	switch token := token.(type) {
	case string:
		n.Tag, n.Value, n.Style = "!!str", token, yaml.DoubleQuotedStyle
	case json.Number:
		n.Value = token.String()
	case bool:
		n.Value = strconv.FormatBool(token)
	case nil:
		n.Value = "null"
	case json.Delim:
		switch token {
		case '{':
			n.Kind = yaml.MappingNode
		case '[':
			n.Kind = yaml.SequenceNode
		default:
			n = nil
		}
	}
	return n, nil
}

// atYAML reports whether what stopped the decoder is a comment or a "---" line.
func (p *jsonParser) atYAML() bool {
	var first [1]byte
	_, _ = p.decoder.Buffered().Read(first[:]) // nothing to read is neither
	return first[0] == '#' || first[0] == '-'
}

// fill reads the content of a node that next returned.
func (p *jsonParser) fill(n *yaml.Node, depth int) error {
	if depth > MaxDepth {
		return errDepth
	}
	for n.Kind != yaml.ScalarNode {
		child, err := p.next()
		if err != nil || child == nil {
			return err
		}
		n.Content = append(n.Content, child)
		if err := p.fill(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (s *stream) readJSON(in io.Reader) error {
	p := newJSONParser(in, MaxObjectBytes)
	for {
		top, err := p.next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && p.atYAML():
			return s.readYAML(io.MultiReader(p.decoder.Buffered(), in), p.line-1)
		case err != nil:
			return s.failJSON(p, err)
		case top.Kind == yaml.SequenceNode:
			err = s.readJSONItems(p, nil)
		default:
			err = s.readJSONObject(p, top)
		}
		if err != nil {
			return err
		}
		p.limit = p.read + MaxObjectBytes
	}
}

// readJSONObject reads a top-level object. If it is a List, each item is handed
// out as soon as it is whole.
func (s *stream) readJSONObject(p *jsonParser, top *yaml.Node) error {
	for top.Kind == yaml.MappingNode {
		child, err := p.next()
		if err != nil {
			return s.failJSON(p, err)
		} else if child == nil {
			break
		}
		top.Content = append(top.Content, child)
		if child.Kind == yaml.SequenceNode && top.Content[len(top.Content)-2].Value == "items" && isList(top) {
			if err := s.readJSONItems(p, top); err != nil {
				return err
			}
		} else if err := p.fill(child, 2); err != nil {
			return s.failJSON(p, err)
		}
	}
	return s.emit(top, nil)
}

func (s *stream) readJSONItems(p *jsonParser, list *yaml.Node) error {
	for {
		item, err := p.next()
		if err == nil && item == nil {
			return nil
		}
		if err == nil {
			err = p.fill(item, 1)
		}
		if err != nil {
			return s.failJSON(p, err)
		}
		if err := s.emit(item, list); err != nil {
			return err
		}
		p.limit = p.read + MaxObjectBytes
	}
}

func (s *stream) failJSON(p *jsonParser, err error) error {
	var syntax *json.SyntaxError
	switch {
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		err = fmt.Errorf("line %d: the JSON ends too early", p.line)
	case errors.As(err, &syntax):
		err = fmt.Errorf("line %d: not valid JSON: %w", p.line, err)
	}
	return s.fail(err)
}
