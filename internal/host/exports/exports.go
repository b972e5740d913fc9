// Package exports opens whatever stands for a machine: the live one, a capture,
// or what another tool exported.
package exports

import "github.com/nodeslice/nodeslice/internal/host/sysfs"

// Open opens a machine. The empty name is the live one.
func Open(name string) (*sysfs.Root, error) {
	return sysfs.Open(name)
}

// IsMachine reports whether name is for Open. It reads only the start of a file,
// and nothing from a pipe.
func IsMachine(name string) bool {
	return sysfs.IsCapture(name)
}
