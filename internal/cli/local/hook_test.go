package local

import (
	"slices"
	"testing"
)

func TestOnlyAHookProbesWithoutArguments(t *testing.T) {
	const hook = "/etc/kubernetes/node-feature-discovery/source.d/hardware"
	for _, test := range []struct{ args, want []string }{
		{[]string{hook}, []string{"probe", "--output", "labels"}},
		{[]string{hook, "version"}, []string{"version"}},
		{[]string{"/usr/bin/nodeslice"}, nil},
		{[]string{"nodeslice"}, nil},
	} {
		if got := Arguments(test.args); !slices.Equal(got, test.want) {
			t.Errorf("Arguments(%q) = %q, want %q", test.args, got, test.want)
		}
	}
}
