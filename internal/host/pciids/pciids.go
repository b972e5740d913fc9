// Package pciids looks up the names of PCI devices in the host's pci.ids.
package pciids

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

// Variable is the environment variable that names a pci.ids to use.
const Variable = "NODESLICE_PCI_IDS"

// ID is a device's vendor and device id, each as four lower-case hex digits.
type ID struct{ Vendor, Device string }

// Names holds the names that were found.
type Names struct {
	Vendors map[string]string
	Devices map[ID]string
}

// Lookup names some devices and their vendors.
func Lookup(wanted map[ID]bool) (Names, error) {
	file, err := open()
	if err != nil {
		return Names{}, err
	}
	defer file.Close()
	var content io.Reader = file
	if strings.HasSuffix(file.Name(), ".gz") {
		if content, err = gzip.NewReader(file); err != nil {
			return Names{}, fmt.Errorf("%s: %w", file.Name(), err)
		}
	}
	names, err := scan(content, wanted)
	if err != nil {
		return Names{}, fmt.Errorf("%s: %w", file.Name(), err)
	}
	return names, nil
}

func open() (*os.File, error) {
	if name := os.Getenv(Variable); name != "" {
		return os.Open(name)
	}
	for _, suffix := range []string{"", ".gz"} {
		for _, dir := range []string{"/usr/share/hwdata", "/usr/share/misc", "/usr/share", "/usr/share/pci.ids.d", "/opt/homebrew/share"} {
			if file, err := os.Open(dir + "/pci.ids" + suffix); err == nil {
				return file, nil
			}
		}
	}
	return nil, errors.New("no pci.ids is installed (it comes in the package hwdata or pci.ids, or set " + Variable + ")")
}

// scan keeps only what is wanted. A machine needs a few dozen of the file's 36,000
// lines, and building a table of them all would take longer than the whole probe.
func scan(content io.Reader, wanted map[ID]bool) (Names, error) {
	names := Names{Vendors: map[string]string{}, Devices: map[ID]string{}}
	vendors := map[string]bool{}
	for id := range wanted {
		vendors[id.Vendor] = true
	}
	vendor := "" // set within the lines of a wanted vendor
	lines := bufio.NewScanner(content)
	lines.Buffer(make([]byte, 64<<10), 64<<10)
	for lines.Scan() {
		// "8086  Intel Corporation" is a vendor, and "\t1592  Ethernet..." its device.
		switch line := lines.Bytes(); {
		case len(line) < len("8086  x") || line[0] == '#':
		case line[0] != '\t':
			if vendor = ""; vendors[string(line[:4])] {
				vendor = string(line[:4])
				names.Vendors[vendor] = string(bytes.TrimSpace(line[4:]))
			}
		case vendor != "" && line[1] != '\t' && wanted[ID{vendor, string(line[1:5])}]:
			names.Devices[ID{vendor, string(line[1:5])}] = string(bytes.TrimSpace(line[5:]))
		}
	}
	return names, lines.Err()
}
