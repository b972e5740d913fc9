package manifest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// Write prints one object as "yaml" or "json", by its json tags.
func Write(w io.Writer, format string, object any) error {
	if format == "json" {
		return writeJSON(w, "", object)
	}
	return writeYAML(w, object)
}

// ListWriter prints objects as they come: as YAML documents, or as a JSON List.
type ListWriter struct {
	out    *bufio.Writer
	format string
	count  int
}

// NewListWriter returns a writer of "yaml" or "json" that prints nothing before
// the first Add or Close.
func NewListWriter(w io.Writer, format string) *ListWriter {
	return &ListWriter{out: bufio.NewWriterSize(w, 64<<10), format: format}
}

const listOpening = "{\n  \"apiVersion\": \"v1\",\n  \"kind\": \"List\",\n  \"items\": ["

// Add prints an object. A bufio.Writer keeps its first error, so only each
// method's last write needs checking.
func (l *ListWriter) Add(object any) error {
	l.count++
	if l.format != "json" {
		if l.count > 1 {
			_, _ = l.out.WriteString("---\n")
		}
		return writeYAML(l.out, object)
	}
	const indent = "    "
	var item bytes.Buffer
	if err := writeJSON(&item, indent, object); err != nil {
		return err
	}
	before := ","
	if l.count == 1 {
		before = listOpening
	}
	_, _ = l.out.WriteString(before + "\n" + indent)
	_, err := l.out.Write(bytes.TrimSpace(item.Bytes()))
	return err
}

// Close ends the output.
func (l *ListWriter) Close() error {
	if l.format == "json" && l.count == 0 {
		_, _ = l.out.WriteString(listOpening + "]\n}\n")
	} else if l.format == "json" {
		_, _ = l.out.WriteString("\n  ]\n}\n")
	}
	return l.out.Flush()
}

func writeJSON(w io.Writer, prefix string, object any) error {
	compact, err := MarshalJSON(object)
	if err != nil {
		return err
	}
	var out bytes.Buffer
	if err := json.Indent(&out, compact, prefix, "  "); err != nil {
		return err
	}
	_, err = out.WriteTo(w)
	return err
}

// MarshalJSON returns compact JSON, and a newline, that also passes through a
// YAML parser unchanged. kubectl and server-side apply both read JSON as YAML,
// which refuses or folds control characters that JSON leaves as they are.
func MarshalJSON(object any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(object); err != nil {
		return nil, err
	}
	unsafe := func(r rune) bool { return r >= 0x7f && r <= 0xffff && !unicode.IsGraphic(r) }
	if !bytes.ContainsFunc(out.Bytes(), unsafe) {
		return out.Bytes(), nil
	}
	var escaped []byte
	for _, r := range out.String() {
		if unsafe(r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	return escaped, nil
}

// writeYAML goes by way of JSON for the tags and the order of fields.
func writeYAML(w io.Writer, object any) error {
	data, err := json.Marshal(object)
	if err != nil {
		return err
	}
	parser := newJSONParser(bytes.NewReader(data), int64(len(data)))
	tree, err := parser.next()
	if err == nil {
		err = parser.fill(tree, 0)
	}
	if err != nil {
		return err
	}
	relaxQuotes(tree)
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if err := encoder.Encode(tree); err != nil {
		return err
	}
	return encoder.Close()
}

// relaxQuotes removes the quotes that no version of YAML needs. The encoder puts
// back those that syntax or YAML 1.2 asks for.
func relaxQuotes(n *yaml.Node) {
	for _, child := range n.Content {
		relaxQuotes(child)
	}
	if n.Tag != "!!str" || n.Value == "" || strings.ContainsFunc(n.Value, func(r rune) bool { return r < ' ' && r != '\n' || r > '~' }) {
		return
	}
	switch {
	case strings.Contains(n.Value, "\n"):
		// Such as a long CEL expression. A block cannot hold every kind of first line.
		if unicode.IsLetter(rune(n.Value[0])) {
			n.Style = yaml.LiteralStyle
		}
	case unicode.IsLetter(rune(n.Value[0])) && !isOldBool(n.Value):
		n.Style = 0
	case strings.Contains(n.Value, `"`):
		n.Style = yaml.SingleQuotedStyle
	}
}
