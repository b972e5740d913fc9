package xid

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestFollowingAFile(t *testing.T) {
	name := filepath.Join(t.TempDir(), "kern.log")
	follower := Follow(name)
	read := func(content string) Record {
		t.Helper()
		if err := os.WriteFile(name, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
		log, err := follower.Read()
		if err != nil || len(log.Records) != 1 {
			t.Fatalf("got %+v, %v", log, err)
		}
		return log.Records[0]
	}
	first, second := "[1.0] "+offBus+"\n", "[2.0] "+offBus+"\n"
	once := read("[0.5] usb 1-1: new device\n" + first + second[:20])
	twice := read("[0.5] usb 1-1: new device\n" + first + second)
	if once.Count != 1 || twice.Count != 2 || once.Latest == twice.Latest {
		t.Errorf("a file that grew gave %+v, then %+v", once, twice)
	}
	// As when dmesg is saved again after the ring has moved on.
	if again := read(second + strings.Repeat("[3.0] usb 1-1: new device\n", 20)); again.Count != 1 || again.Latest != twice.Latest {
		t.Errorf("a rewritten file gave %+v after %+v", again, twice)
	}
	if one, two := read(offBus+"\n"), read(offBus+"\n"+offBus+"\n"); one.Latest == two.Latest {
		t.Error("without times, a second occurrence looks like the first")
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("[2.0] " + offBus + "\r\n")
	for _, saved := range []string{utf16, "\ufeff" + second} {
		if got := read(saved); got.Latest != twice.Latest {
			t.Errorf("%q gave %+v", saved[:9], got)
		}
	}
}

func TestBadFiles(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{"kern.log.gz": "\x1f\x8b\x08", "program": "\x7fELF\x02\x01\x01\x00\x00\x00\x03", "huge": ""} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Truncate(filepath.Join(dir, "huge"), MaxBytes+1); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"kern.log.gz": "compressed or binary", "program": "compressed or binary", "huge": "256 MiB", "missing": "no such file", ".": "is a directory"} {
		name = filepath.Join(dir, name)
		if _, err := Follow(name).Read(); err == nil || !strings.Contains(err.Error(), name+": ") || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %s and %q", err, name, want)
		}
	}
}
