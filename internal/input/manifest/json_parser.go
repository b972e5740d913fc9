package manifest

import (
	"bytes"
	"io"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// outlineDepth is how many levels of an object say what it is, as in metadata.name.
const outlineDepth = 2

// jsonParser turns JSON into the same tree as YAML gives, or into its upper levels.
// It holds the text of the value that it is reading.
type jsonParser struct {
	in      io.Reader
	decoder *jsontext.Decoder

	held    bytes.Buffer
	start   int64 // the offset of held in the input
	inValue bool  // held starts with an opening bracket that begin read
	limit   int   // of held

	line    int   // the line at the offset counted
	counted int64 // never before start
}

// anyText lets the decoder pass what this package reports itself, or replaces.
func anyText() jsontext.Options {
	return jsonv2.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

func newJSONParser(in io.Reader, line int) *jsonParser {
	p := &jsonParser{in: in, line: line, limit: MaxObjectBytes}
	p.decoder = jsontext.NewDecoder(p, anyText())
	return p
}

// parseJSON returns the whole tree of a value that starts on the given line.
func parseJSON(text []byte, line int) (*yaml.Node, error) {
	p := newJSONParser(bytes.NewReader(text), line)
	p.limit = len(text)
	tree, err := p.next()
	if err != nil {
		return nil, err
	}
	return tree, p.fill(tree, 0, MaxDepth)
}

// Read feeds the decoder, which knows offsets but not lines or limits.
func (p *jsonParser) Read(buffer []byte) (int, error) {
	if p.held.Len() > p.limit {
		return 0, errObjectSize
	}
	n, err := p.in.Read(buffer)
	p.held.Write(buffer[:n])
	return n, err
}

// end is the offset that the input is read up to.
func (p *jsonParser) end() int64 { return p.start + int64(p.held.Len()) }

// lineAt returns the line of an offset. It counts only forwards.
func (p *jsonParser) lineAt(offset int64) int {
	if offset > p.counted {
		p.line += bytes.Count(p.held.Bytes()[p.counted-p.start:offset-p.start], []byte("\n"))
		p.counted = offset
	}
	return p.line
}

// release drops the text that is parsed.
func (p *jsonParser) release() { p.dropBefore(p.decoder.InputOffset()) }

func (p *jsonParser) dropBefore(offset int64) {
	p.lineAt(offset)
	p.held.Next(int(offset - p.start))
	p.start, p.inValue = offset, false
}

// begin is next for a value whose text is wanted.
func (p *jsonParser) begin() (*yaml.Node, error) {
	n, err := p.next()
	if n != nil && n.Kind != yaml.ScalarNode {
		p.dropBefore(p.decoder.InputOffset() - 1)
		p.inValue = true
	}
	return n, err
}

// current returns the text that is parsed since begin.
func (p *jsonParser) current() []byte { return p.held.Bytes()[:p.decoder.InputOffset()-p.start] }

// next returns the next token as a node without content, or nil for a closing bracket.
func (p *jsonParser) next() (*yaml.Node, error) {
	token, err := p.decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	n := &yaml.Node{Kind: yaml.ScalarNode, Line: p.lineAt(p.decoder.InputOffset())}
	switch token.Kind() {
	case '{':
		n.Kind = yaml.MappingNode
	case '[':
		n.Kind = yaml.SequenceNode
	case '}', ']':
		n = nil
	case '"':
		n.Tag, n.Value, n.Style = "!!str", token.String(), yaml.DoubleQuotedStyle
	default:
		n.Value = token.String()
	}
	return n, nil
}

// fill reads the content of a node that next returned, which is at the given depth.
// The content of nodes deeper than keep is checked and left out.
func (p *jsonParser) fill(n *yaml.Node, depth, keep int) error {
	switch {
	case depth > MaxDepth:
		return errDepth
	case n.Kind == yaml.ScalarNode:
		return nil
	case depth > keep:
		return p.skip(depth)
	}
	for {
		child, err := p.next()
		if err != nil || child == nil {
			return err
		}
		n.Content = append(n.Content, child)
		if err := p.fill(child, depth+1, keep); err != nil {
			return err
		}
	}
}

// skip reads up to the bracket that closes a value at the given depth.
func (p *jsonParser) skip(depth int) error {
	for inner := depth; inner >= depth; {
		token, err := p.decoder.ReadToken()
		switch kind := token.Kind(); {
		case err != nil:
			return err
		case kind == '}' || kind == ']':
			inner--
		case inner == MaxDepth:
			return errDepth
		case kind == '{' || kind == '[':
			inner++
		}
	}
	return nil
}
