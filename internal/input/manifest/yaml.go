package manifest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

// batchBytes is how much of a List's text is parsed at once. A parsed tree takes
// some twenty times the memory of its text.
const batchBytes = 1 << 20

// chunk is the text of one YAML document, less the List items already handed out.
type chunk struct {
	text       []byte
	linesAbove int // lines of the file before the document

	inItems    bool
	itemPrefix []byte // an item's indentation and dash
	headBytes  int    // the text up to and including "items:"
	headLines  int
	linesGone  int // lines of items that are handed out
}

// readYAML reads the rest of a file, which has linesAbove lines before it.
func (s *stream) readYAML(in io.Reader, linesAbove int) error {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, MaxObjectBytes)
	c := chunk{linesAbove: linesAbove}
	for number := linesAbove; lines.Scan(); number++ {
		// Files that were joined with cat have a byte order mark in the middle.
		line := bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff"))
		if bytes.HasPrefix(line, []byte("%YAML")) {
			line = nil
		}
		switch {
		case startsWithWord(line, []byte("---")):
			if err := s.parse(&c); err != nil {
				return err
			}
			c = chunk{text: c.text[:0], linesAbove: number}
		case c.startsItem(line) && len(c.text)-c.headBytes > batchBytes:
			if err := s.parse(&c); err != nil {
				return err
			}
			c.text, c.linesGone = c.text[:c.headBytes], number-c.linesAbove-c.headLines
		}
		c.text = append(append(c.text, line...), '\n')
		if c.headBytes == 0 && string(bytes.TrimRight(line, " \t")) == "items:" {
			c.inItems, c.headBytes, c.headLines = true, len(c.text), number+1-c.linesAbove
		}
		if len(c.text) > MaxObjectBytes {
			return s.fail(errObjectSize)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return s.fail(errObjectSize)
	} else if lines.Err() != nil {
		return s.fail(lines.Err())
	}
	return s.parse(&c)
}

// startsItem follows the lines below a top-level "items:" and reports whether
// this one starts an item.
func (c *chunk) startsItem(line []byte) bool {
	content := bytes.TrimLeft(line, " ")
	if !c.inItems || len(content) == 0 || content[0] == '#' {
		return false
	}
	if c.itemPrefix == nil {
		c.itemPrefix = []byte(strings.Repeat(" ", len(line)-len(content)) + "-")
	}
	starts := startsWithWord(line, c.itemPrefix)
	c.inItems = starts || line[0] == ' '
	return starts
}

func startsWithWord(line, word []byte) bool {
	rest, ok := bytes.CutPrefix(line, word)
	return ok && (len(rest) == 0 || rest[0] == ' ' || rest[0] == '\t')
}

// fileLine turns a line of the chunk into a line of the file.
func (c *chunk) fileLine(line int) int {
	if line > c.headLines {
		line += c.linesGone
	}
	return line + c.linesAbove
}

func (s *stream) parse(c *chunk) error {
	decoder := yaml.NewDecoder(bytes.NewReader(c.text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return s.fail(c.syntaxError(err))
		}
		if err := c.renumber(&document, 0); err != nil {
			return s.fail(err)
		}
		if err := s.emit(document.Content[0], nil); err != nil {
			return err
		}
	}
}

func (c *chunk) renumber(n *yaml.Node, depth int) error {
	if depth > MaxDepth {
		return errDepth
	}
	n.Line = c.fileLine(n.Line)
	for _, child := range n.Content {
		if err := c.renumber(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (c *chunk) syntaxError(parseErr error) error {
	message := strings.TrimPrefix(parseErr.Error(), "yaml: ")
	if strings.Contains(message, "exceeded max depth") {
		return errDepth
	}
	var line int
	if _, err := fmt.Sscanf(message, "line %d:", &line); err != nil {
		return fmt.Errorf("%w: %s", ErrNotObjects, message)
	}
	_, cause, _ := strings.Cut(message, ": ")
	// The cause is often a tab or a no-break space, which shows only in quotes.
	if lines := bytes.SplitN(c.text, []byte("\n"), line+1); line <= len(lines) && len(lines[line-1]) > 0 {
		cause += ", at " + excerpt(string(lines[line-1]))
	}
	return fmt.Errorf("line %d: %w: %s", c.fileLine(line), ErrNotObjects, cause)
}
