// Package text keeps text from hardware and from users within what its
// destination can hold.
package text

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Printable makes s safe for one line of a terminal, by writing control and
// formatting characters as Go escapes.
func Printable(s string) string {
	var b strings.Builder
	for _, r := range s {
		if unicode.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return b.String()
}

// Cut shortens s to at most limit bytes, on a character boundary.
func Cut(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	for limit > 0 && !utf8.RuneStart(s[limit]) {
		limit--
	}
	return s[:limit]
}

// LabelValue turns s into a legal label value, which may be empty.
func LabelValue(s string) string {
	words := strings.FieldsFunc(s, func(r rune) bool { return !Alphanumeric(r) && !strings.ContainsRune("-_.", r) })
	return strings.Trim(Cut(strings.Trim(strings.Join(words, "-"), "-_."), 63), "-_.")
}

// Alphanumeric reports whether r is an ASCII letter or digit.
func Alphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}
