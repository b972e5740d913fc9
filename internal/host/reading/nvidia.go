package reading

import (
	"slices"

	"github.com/nodeslice/nodeslice/internal/host/nvidia/smi"
	"github.com/nodeslice/nodeslice/internal/host/nvidia/xid"
	"github.com/nodeslice/nodeslice/internal/schema"
)

// SMI is what nvidia-smi said.
type SMI struct {
	GPUs []smi.GPU
	// Lost has the addresses of the GPUs that it cannot reach.
	Lost []string
	// Unavailable, if set, says why it cannot be asked now. GPUs is then its last answer.
	Unavailable string
}

// GPU returns what nvidia-smi said of an accelerator.
func (s *SMI) GPU(d schema.Device) (smi.GPU, bool) {
	i := slices.IndexFunc(s.GPUs, func(gpu smi.GPU) bool { return gpu.Address == d.PCIAddress() })
	if i < 0 || d.Elements[schema.ElemVendor] != schema.VendorNVIDIA {
		return smi.GPU{}, false
	}
	return s.GPUs[i], true
}

// KernelLog is the Xids in the kernel's log.
type KernelLog struct {
	Records []xid.Record
	// Unmarked is true if the text has no Xid, and does not look like a log.
	Unmarked bool
	// Unavailable, if set, says why the log could not be read.
	Unavailable string
}
