package featuresd

import (
	"bytes"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"
)

const (
	// DefaultDir is where nfd-worker looks.
	DefaultDir = "/etc/kubernetes/node-feature-discovery/features.d"
	// FileName is the name of nodeslice's file in that directory.
	FileName = "nodeslice"

	// nfd-worker heeds one event a second in its directory, and a temporary file
	// there would use it up before the rename.
	stagingDir = ".nodeslice"
)

// Write replaces the file in dir atomically.
func Write(dir string, c Content, now time.Time, lifetime time.Duration) error {
	staging := filepath.Join(dir, stagingDir)
	if err := os.MkdirAll(staging, 0o755); err != nil {
		return err
	}
	// nfd-worker runs as another user.
	return renameio.WriteFile(filepath.Join(dir, FileName), c.Bytes(now, lifetime), 0o644,
		renameio.WithTempDir(staging), renameio.IgnoreUmask())
}

// Remind touches the file in dir a little later. nfd-worker misses a new file if
// anything else has just changed in its directory, as when Write makes the staging
// directory, and would then read it only at its next interval.
func Remind(dir string) {
	time.AfterFunc(2*time.Second, func() {
		// If this fails, the interval is still there.
		_ = os.Chtimes(filepath.Join(dir, FileName), time.Time{}, time.Now())
	})
}

// Fresh reports whether the file in dir holds c and has more than half of its
// lifetime left, so that it need not be written.
func Fresh(dir string, c Content, now time.Time, lifetime time.Duration) bool {
	data, err := os.ReadFile(filepath.Join(dir, FileName))
	if err != nil {
		return false
	}
	if lifetime == 0 {
		return bytes.Equal(data, c.entries)
	}
	first, entries, _ := bytes.Cut(data, []byte("\n"))
	expires, err := time.Parse(time.RFC3339, string(bytes.TrimPrefix(first, []byte(expiryDirective))))
	left := expires.Sub(now)
	return err == nil && left > lifetime/2 && left <= lifetime && bytes.Equal(entries, c.entries)
}
