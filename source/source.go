// Package source defines what a source of hardware features is. The packages
// below it are nodeslice's own sources.
package source

import (
	"context"
	"fmt"
	"sync"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/host/cputopo"
	"github.com/nodeslice/nodeslice/internal/host/exports"
	"github.com/nodeslice/nodeslice/internal/host/pcibus"
	"github.com/nodeslice/nodeslice/internal/host/sysfs"
)

// Source discovers some features of a machine.
type Source interface {
	// Name is what --sources calls the source.
	Name() string
	// Discover returns every feature of the source, empty if the machine has no
	// such hardware. It leaves out a value that it cannot read, and fails only
	// if it cannot tell what hardware there is.
	Discover(ctx context.Context, host *Host) (nfd.Features, error)
}

type (
	// Root reads the files of a machine.
	Root = sysfs.Root
	// PCIBus is every PCI function of a machine.
	PCIBus = pcibus.Bus
	// PCIDevice is one PCI function.
	PCIDevice = pcibus.Device
	// PCIDetails is the result of a PCIDevice's Details.
	PCIDetails = pcibus.Details
	// CPUTopology describes the online CPUs.
	CPUTopology = cputopo.Topology
)

// Open opens a directory or a tar archive that holds sys and proc, or an export of
// hwloc, ghw or sos. The empty name is the live machine.
func Open(root string) (*Root, error) {
	return exports.Open(root)
}

// Host is a machine during one probe. It reads what several sources need only
// once, so each probe takes a new one.
type Host struct {
	*Root
	// Note, if set, is told what the user should know about a result, such as
	// what was out of reach. A copy of a Host may have its own.
	Note func(string)

	pci  func() (*PCIBus, error)
	cpus func() *CPUTopology
}

// NewHost starts a probe, which lasts no longer than the context.
func NewHost(ctx context.Context, root *Root) *Host {
	return &Host{
		Root: root,
		pci:  sync.OnceValues(func() (*PCIBus, error) { return pcibus.Scan(ctx, root) }),
		cpus: sync.OnceValue(func() *CPUTopology { return cputopo.Read(root) }),
	}
}

// PCI returns the PCI functions, which the caller must not change.
func (h *Host) PCI() (*PCIBus, error) {
	bus, err := h.pci()
	if err == nil && bus.NamesErr != nil {
		h.Notef("PCI devices have ids but no names: %v", bus.NamesErr)
	}
	return bus, err
}

// Topology returns the online CPUs, which the caller must not change.
func (h *Host) Topology() *CPUTopology {
	return h.cpus()
}

// Notef passes a note on.
func (h *Host) Notef(format string, args ...any) {
	if h.Note != nil {
		h.Note(fmt.Sprintf(format, args...))
	}
}
