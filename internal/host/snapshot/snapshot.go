// Package snapshot packs what a probe read into an archive that probes the same.
package snapshot

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/nodeslice/nodeslice/internal/host/network"
	"github.com/nodeslice/nodeslice/internal/host/smbios"
	"github.com/nodeslice/nodeslice/internal/host/sysfs"
)

// Write writes a .tar.gz. The same entries give the same bytes.
func Write(w io.Writer, entries []sysfs.Entry) error {
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	for _, entry := range entries {
		header := tar.Header{Name: entry.Name, ModTime: time.Unix(0, 0), Mode: 0o755}
		content := ""
		switch entry.Mode {
		case fs.ModeDir:
			header.Typeflag, header.Name = tar.TypeDir, entry.Name+"/"
		case fs.ModeSymlink:
			header.Typeflag, header.Linkname = tar.TypeSymlink, entry.Data
		default:
			content = entry.Data
			header.Typeflag, header.Mode, header.Size = tar.TypeReg, 0o644, int64(len(content))
		}
		if err := archive.WriteHeader(&header); err != nil {
			return err
		}
		if _, err := io.WriteString(archive, content); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}

// Scrub removes the identifiers that a probe comes across without asking for
// them: serial numbers and asset tags in proc/cpuinfo, proc/sysinfo, SMBIOS and a
// card's vital product data, and MAC addresses in the names that udev gives USB
// network adapters.
func Scrub(entries []sysfs.Entry) {
	serial := regexp.MustCompile(`(?m)^Serial\s*:.*\n?|identification = \w+,\s*`)
	hypervisorLine := regexp.MustCompile(`(?m)^(LPAR Number|VM\d+ Control Program):.*\n?`)
	macName := regexp.MustCompile(`\b(en|wl|ww)x[0-9a-f]{12}\b`)
	numbers := map[string]int{}
	rename := func(name string) string {
		if numbers[name] == 0 {
			numbers[name] = len(numbers) + 1
		}
		return fmt.Sprintf("%s%012x", name[:len("enx")], numbers[name])
	}
	for i := range entries {
		entry := &entries[i]
		entry.Name = macName.ReplaceAllStringFunc(entry.Name, rename)
		if entry.Mode == fs.ModeSymlink {
			entry.Data = macName.ReplaceAllStringFunc(entry.Data, rename)
		}
		switch {
		case !entry.Mode.IsRegular():
		case entry.Name == "proc/cpuinfo":
			entry.Data = serial.ReplaceAllString(entry.Data, "")
		case entry.Name == "proc/sysinfo":
			entry.Data = strings.Join(hypervisorLine.FindAllString(entry.Data, -1), "")
		case smbios.IsTableFile(entry.Name):
			entry.Data = smbios.Scrub(entry.Data)
		case path.Base(entry.Name) == "vpd":
			entry.Data = network.ScrubVPD(entry.Data)
		}
	}
}
