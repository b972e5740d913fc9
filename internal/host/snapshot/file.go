package snapshot

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/nodeslice/nodeslice/internal/host/sysfs"
)

// WriteFile writes the archive to a file. If that fails, an earlier file stays as it was.
func WriteFile(name string, entries []sysfs.Entry) error {
	var archive bytes.Buffer
	if err := Write(&archive, entries); err != nil {
		return err
	}
	// A rename would replace a pipe, a device such as /dev/null, or a link.
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(name, archive.Bytes(), 0o666)
	}
	if target, err := filepath.EvalSymlinks(name); err == nil {
		name = target
	}
	if err := renameio.WriteFile(name, archive.Bytes(), 0o666, renameio.WithTempDir(filepath.Dir(name))); err != nil {
		return fmt.Errorf("writing %s: %w", name, err)
	}
	return nil
}
