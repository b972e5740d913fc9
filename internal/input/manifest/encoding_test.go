package manifest

import (
	"strings"
	"testing"
)

func TestLegacyEncodingIsTakenOnlyInComments(t *testing.T) {
	long := strings.Repeat("\xe9 ", 10_000)
	for text, ok := range map[string]bool{
		"# caf\xe9\nkind: A\n":          true,
		"kind: A # \x93quoted\x94\r\n":  true,
		"kind: A\n# " + long:            true,
		"kind: A\n#\xe9":                true,
		"# a comment\nkind: caf\xe9\n":  false,
		"# " + long + "\nkind: A\xe9\n": false,
	} {
		kind := ""
		err := ReadStream("file", strings.NewReader(text), func(doc *Document) error {
			kind = doc.Kind
			return nil
		})
		if ok && (err != nil || kind != "A") || !ok && (err == nil || !strings.Contains(err.Error(), "not UTF-8")) {
			t.Errorf("%.40q: kind %q, error %v", text, kind, err)
		}
	}
}
