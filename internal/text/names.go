package text

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// DNSLabel returns the letters and digits of s in lower case, with one hyphen for
// each run of anything else between them. It may be empty, and has no length limit.
func DNSLabel(s string) string {
	return strings.ToLower(strings.Join(strings.FieldsFunc(s, func(r rune) bool { return !Alphanumeric(r) }), "-"))
}

// Identifier turns s into a C identifier, which CEL and templates can spell. It
// has no length limit.
func Identifier(s string) string {
	s = strings.Map(func(r rune) rune {
		if Alphanumeric(r) {
			return r
		}
		return '_'
	}, s)
	if s == "" || '0' <= s[0] && s[0] <= '9' {
		return "_" + s
	}
	return s
}

// Hash returns eight hex digits that stand for s. Published names contain them,
// so the function may never change.
func Hash(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:4])
}

// WithHash returns name, a separator and the hash of source, with name cut so
// that the whole has at most limit bytes.
func WithHash(name, separator, source string, limit int) string {
	suffix := separator + Hash(source)
	return strings.TrimRight(Cut(name, limit-len(suffix)), "-.") + suffix
}

// Fold leaves out what tools disagree on in a name: case and punctuation.
func Fold(name string) string { return strings.ReplaceAll(DNSLabel(name), "-", "") }
