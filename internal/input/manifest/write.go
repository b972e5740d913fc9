package manifest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Write prints one object as "yaml" or "json", by its json tags.
func Write(w io.Writer, format string, object any) error {
	text, err := encode(format, "", object)
	if err != nil {
		return err
	}
	if format == "json" {
		text = append(text, '\n')
	}
	_, err = w.Write(text)
	return err
}

// encode starts each line of JSON after the first with prefix. YAML goes by way of
// JSON, for the tags and the order of fields.
func encode(format, prefix string, object any) ([]byte, error) {
	compact, err := MarshalJSON(object)
	if err != nil {
		return nil, err
	}
	if format != "json" {
		return toYAML(compact)
	}
	return jsontext.AppendFormat(make([]byte, 0, 3*len(compact)), compact,
		anyText(), jsontext.PreserveRawStrings(true), jsontext.WithIndentPrefix(prefix), jsontext.WithIndent("  "))
}

// ListWriter prints objects as they come: as YAML documents, or as a JSON List.
type ListWriter struct {
	out    *bufio.Writer
	format string
	count  int
}

// Item is an object that is encoded for a ListWriter.
type Item []byte

// NewListWriter returns a writer of "yaml" or "json" that prints nothing before
// the first Add or Close.
func NewListWriter(w io.Writer, format string) *ListWriter {
	return &ListWriter{out: bufio.NewWriterSize(w, 64<<10), format: format}
}

const (
	listOpening = "{\n  \"apiVersion\": \"v1\",\n  \"kind\": \"List\",\n  \"items\": ["
	itemIndent  = "    "
)

// Add prints an object.
func (l *ListWriter) Add(object any) error {
	item, err := l.Encode(object)
	if err != nil {
		return err
	}
	return l.AddItems(item)
}

// Encode is the part of Add that takes time. It is safe for concurrent use.
func (l *ListWriter) Encode(object any) (Item, error) { return encode(l.format, itemIndent, object) }

// AddItems prints what Encode returned.
func (l *ListWriter) AddItems(items ...Item) error {
	for _, item := range items {
		before := ""
		switch l.count++; {
		case l.format == "json" && l.count == 1:
			before = listOpening + "\n" + itemIndent
		case l.format == "json":
			before = ",\n" + itemIndent
		case l.count > 1:
			before = "---\n"
		}
		_, _ = l.out.WriteString(before) // a bufio.Writer keeps its first error
		if _, err := l.out.Write(item); err != nil {
			return err
		}
	}
	return nil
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
	if !slices.ContainsFunc(out.Bytes(), func(b byte) bool { return b >= 0x7f }) {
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
