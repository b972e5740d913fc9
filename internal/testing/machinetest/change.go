package machinetest

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// SetPCI changes a file of a PCI function, which like sysfs is never half-written.
func SetPCI(t testing.TB, dir, address, file, content string) {
	t.Helper()
	replace(t, filepath.Join(dir, "sys/bus/pci/devices", address, file), content)
}

func replace(t testing.TB, path, content string) {
	t.Helper()
	if err := os.WriteFile(path+".new", []byte(content+"\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(path+".new", path); err != nil {
		t.Fatal(err)
	}
}

// CountFatalErrors sets the number of fatal AER errors of a PCI function.
func CountFatalErrors(t testing.TB, dir, address string, count int) {
	t.Helper()
	SetPCI(t, dir, address, "aer_dev_fatal", fmt.Sprintf("DLP %d\nTOTAL_ERR_FATAL %[1]d", count))
}
