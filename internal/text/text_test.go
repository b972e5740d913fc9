package text

import (
	"strings"
	"testing"
)

func TestText(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Printable("Xeon® \x1b[31m\n\u202e"), `Xeon® \x1b[31m\n\u202e`},
		{Cut("aé", 2), "a"},
		{Cut("aé", 3), "aé"},
		{LabelValue(" Intel(R) Xeon(R) 6330 @ 2.00GHz "), "Intel-R-Xeon-R-6330-2.00GHz"},
		{LabelValue(strings.Repeat("a", 62) + " b"), strings.Repeat("a", 62)},
		{LabelValue("é\n"), ""},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
