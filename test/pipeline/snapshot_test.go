package pipeline_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/nodeslice/nodeslice/internal/testing/machinetest"
	"github.com/nodeslice/nodeslice/test/rig"
)

func TestFailedSnapshotKeepsTheOldFile(t *testing.T) {
	binary, root, dir := rig.Nodeslice(t), machinetest.Dir(t, "gpu-server"), t.TempDir()
	file, link := filepath.Join(dir, "server.tar.gz"), filepath.Join(dir, "latest.tar.gz")
	content := func() string {
		data, err := os.ReadFile(file)
		rig.Check(t, err)
		return string(data)
	}
	rig.Check(t, os.WriteFile(file, []byte("old"), 0o600))
	rig.Check(t, os.Symlink(file, link))

	// A limit on the size of files fails a write as a full disk does.
	equal(t, rig.Run(t, "", "prlimit", "--fsize=100", binary, "snapshot", "--root", root, file).Status, 2)
	equal(t, content(), "old")
	entries, err := os.ReadDir(dir)
	rig.Check(t, err)
	equal(t, len(entries), 2)

	// A link stays a link.
	rig.MustRun(t, binary, "snapshot", "--root", root, link)
	equal(t, content() == rig.MustRun(t, binary, "snapshot", "--root", root), true)
}
