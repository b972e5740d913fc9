package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

const jsonSpace = " \t\r\n"

// readJSON cuts the input into objects. It checks their syntax and reads their
// outlines, and leaves the rest to whoever decodes them, on any core.
func (s *stream) readJSON(in io.Reader) error {
	p := newJSONParser(in, 1)
	for {
		top, err := p.begin()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			// A comment or a "---" line starts YAML.
			rest := bytes.TrimLeft(p.held.Bytes(), jsonSpace)
			if bytes.HasPrefix(rest, []byte("#")) || bytes.HasPrefix(rest, []byte("-")) {
				return s.readYAML(io.MultiReader(bytes.NewReader(rest), in), p.lineAt(p.end()-int64(len(rest)))-1)
			}
			return s.failJSON(p, err)
		case top.Kind == yaml.SequenceNode:
			err = s.readJSONItems(p, nil)
		default:
			err = s.readJSONObject(p, top)
		}
		if err != nil {
			return err
		}
		p.release()
	}
}

// readJSONObject reads a top-level object. If it is a List, each item is handed
// out as soon as it is whole.
func (s *stream) readJSONObject(p *jsonParser, top *yaml.Node) error {
	hasItems := false
	for top.Kind == yaml.MappingNode {
		child, err := p.next()
		if err != nil {
			return s.failJSON(p, err)
		} else if child == nil {
			break
		}
		top.Content = append(top.Content, child)
		if child.Kind == yaml.SequenceNode && top.Content[len(top.Content)-2].Value == "items" && isList(top) {
			hasItems = true
			if err := s.readJSONItems(p, top); err != nil {
				return err
			}
		} else if err := p.fill(child, 2, outlineDepth); err != nil {
			return s.failJSON(p, err)
		}
	}
	if hasItems {
		return s.emit(top, nil)
	}
	return s.emitJSON(p, top, nil)
}

func (s *stream) readJSONItems(p *jsonParser, list *yaml.Node) error {
	for {
		p.release()
		item, err := p.begin()
		if err == nil && item == nil {
			return nil
		}
		if err == nil {
			err = p.fill(item, 1, outlineDepth)
		}
		if err != nil {
			return s.failJSON(p, err)
		}
		if err := s.emitJSON(p, item, list); err != nil {
			return err
		}
	}
}

// emitJSON hands out the value that the parser has just read.
func (s *stream) emitJSON(p *jsonParser, outline, list *yaml.Node) error {
	if outline.Kind == yaml.ScalarNode {
		return s.emit(outline, list)
	}
	if outline.Kind == yaml.SequenceNode || isList(outline) && ownItems(outline) != nil {
		tree, err := parseJSON(p.current(), outline.Line)
		if err != nil {
			return s.fail(err)
		}
		return s.emit(tree, list)
	}
	doc := s.document(outline, list)
	doc.json = bytes.Clone(p.current())
	return s.each(doc)
}

func (s *stream) failJSON(p *jsonParser, err error) error {
	var syntax *jsontext.SyntacticError
	switch {
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		last := p.start + int64(len(bytes.TrimRight(p.held.Bytes(), jsonSpace)))
		err = fmt.Errorf("line %d: the JSON ends too early", p.lineAt(last))
	case errors.As(err, &syntax):
		offset, cause := syntax.ByteOffset, syntax.Err
		// The standard library says more plainly what it expected, as after a last comma.
		var plainer *json.SyntaxError
		if p.inValue && errors.As(json.Unmarshal(p.held.Bytes(), &struct{}{}), &plainer) {
			offset, cause = p.start+plainer.Offset-1, plainer
		}
		err = fmt.Errorf("line %d: not valid JSON: %w", p.lineAt(offset), cause)
	case errors.Is(err, errObjectSize):
		err = errObjectSize
	}
	return s.fail(err)
}
