package manifest

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// maxKeyBytes is the longest key that the YAML library writes before a colon.
const maxKeyBytes = 128

// yamlWriter turns JSON into YAML. It lays out the blocks and writes ordinary words and
// numbers itself, which the library is very slow at. The library writes all other text.
type yamlWriter struct {
	compact []byte
	in      *jsontext.Decoder
	out     []byte
	// afterDash is true while the line has only its indentation and dashes.
	afterDash bool
}

// toYAML takes valid JSON.
func toYAML(compact []byte) ([]byte, error) {
	if !hasContent(compact) {
		return libraryYAML(compact)
	}
	w := yamlWriter{compact: compact, in: jsontext.NewDecoder(bytes.NewBuffer(compact), anyText()), out: make([]byte, 0, 2*len(compact))}
	err := w.block(0)
	return w.out, err
}

// hasContent reports whether compact JSON starts with an object or array that is not empty.
func hasContent(compact []byte) bool {
	return compact[0] == '{' && compact[1] != '}' || compact[0] == '[' && compact[1] != ']'
}

// block writes an object or an array that is not empty.
func (w *yamlWriter) block(indent int) error {
	opening, err := w.in.ReadToken()
	isObject := opening.Kind() == '{'
	for err == nil && w.in.PeekKind() != '}' && w.in.PeekKind() != ']' {
		if isObject {
			err = w.member(indent)
		} else {
			err = w.item(indent)
		}
	}
	if err == nil {
		_, err = w.in.ReadToken()
	}
	return err
}

func (w *yamlWriter) member(indent int) error {
	name, err := w.value()
	if err != nil {
		return err
	}
	key, ordinaryKey := ordinaryYAML(name)
	ordinaryKey = ordinaryKey && len(key) <= maxKeyBytes
	if ordinaryKey && w.atBlock() {
		w.write(indent, key, []byte(":\n"))
		if w.in.PeekKind() == '[' { // the dashes stand below the key
			return w.block(indent)
		}
		return w.block(indent + 2)
	}
	value, err := w.value()
	if text, ordinary := ordinaryYAML(value); err != nil || ordinary && ordinaryKey {
		w.write(indent, key, []byte(": "), text, []byte("\n"))
		return err
	}
	return w.writeByLibrary(indent, fmt.Appendf(nil, "{%s:%s}", name, value))
}

func (w *yamlWriter) item(indent int) error {
	if w.atBlock() {
		w.write(indent, []byte("- "))
		w.afterDash = true
		return w.block(indent + 2)
	}
	value, err := w.value()
	if text, ordinary := ordinaryYAML(value); err != nil || ordinary {
		w.write(indent, []byte("- "), text, []byte("\n"))
		return err
	}
	return w.writeByLibrary(indent, fmt.Appendf(nil, "[%s]", value))
}

// atBlock reports whether the next value takes lines of its own.
func (w *yamlWriter) atBlock() bool {
	return hasContent(bytes.TrimLeft(w.compact[w.in.InputOffset():], ":,"))
}

// value returns the next value. Unlike the decoder's, it stays valid.
func (w *yamlWriter) value() ([]byte, error) {
	value, err := w.in.ReadValue()
	end := int(w.in.InputOffset())
	return w.compact[end-len(value) : end], err
}

// write starts a line, or goes on after a dash.
func (w *yamlWriter) write(indent int, parts ...[]byte) {
	for i := 0; i < indent && !w.afterDash; i++ {
		w.out = append(w.out, ' ')
	}
	w.afterDash = false
	for _, part := range parts {
		w.out = append(w.out, part...)
	}
}

func (w *yamlWriter) writeByLibrary(indent int, compact []byte) error {
	text, err := libraryYAML(compact)
	for line := range bytes.Lines(text) {
		if line[0] == '\n' {
			w.write(0, line)
		} else {
			w.write(indent, line)
		}
	}
	return err
}

// ordinaryYAML returns what the library would write for a JSON value, if that is the same
// value with or without its quotes.
func ordinaryYAML(value []byte) (text []byte, ordinary bool) {
	if len(value) == 0 || value[0] != '"' {
		return value, len(value) > 0 && !hasContent(value)
	}
	inner := value[1 : len(value)-1]
	if slices.ContainsFunc(inner, func(c byte) bool { return c < ' ' || c > '~' || c == '\\' }) {
		return nil, false
	}
	if len(inner) == 0 || !unicode.IsLetter(rune(inner[0])) {
		return value, true
	}
	switch last := inner[len(inner)-1]; {
	case isReservedWord(string(inner)):
		return value, true
	case last == ' ' || last == ':' || bytes.Contains(inner, []byte(": ")) || bytes.Contains(inner, []byte(" #")):
		return nil, false
	}
	return inner, true
}

// isReservedWord reports whether a word without quotes is a boolean or null.
func isReservedWord(word string) bool {
	switch word {
	case "true", "True", "TRUE", "false", "False", "FALSE", "null", "Null", "NULL":
		return true
	}
	return isOldBool(word)
}

func libraryYAML(compact []byte) ([]byte, error) {
	tree, err := parseJSON(compact, 1)
	if err != nil {
		return nil, err
	}
	relaxQuotes(tree)
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if err := encoder.Encode(tree); err != nil {
		return nil, err
	}
	err = encoder.Close()
	return out.Bytes(), err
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
