package resident

import (
	"slices"
	"testing"
)

func TestOnlyPagesThatEqualTheFileAreDropped(t *testing.T) {
	const smaps = `00400000-01000000 r-xp 00000000 fe:00 11      /bin/node slice
Rss:               19424 kB
Anonymous:             0 kB
01000000-02000000 r--p 00c00000 fe:00 11      /bin/node slice
Anonymous:           120 kB
02000000-03000000 rw-p 01c00000 fe:00 11      /bin/node slice
Anonymous:             0 kB
03000000-04000000 r--p 00000000 00:00 0       [vvar]
Anonymous:             0 kB
`
	if got, want := unchanged(smaps, "/bin/node slice"), []mapping{{0x400000, 0x1000000}}; !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
	if err := DropStartup(); err != nil {
		t.Error(err)
	}
}
