package config

// Probe says what a probe reports.
type Probe struct {
	// Sources names the sources to run; empty means all but vf and partition.
	Sources []string `json:"sources"`
	// Parts names those two where they run as well. It follows from claims.kinds.
	Parts []string `json:"-"`
	// All lists every PCI function, also bridges, chipset functions and VFs.
	All bool `json:"all"`
	// Identifiers adds serial numbers and MAC addresses.
	Identifiers bool `json:"identifiers"`
	// NVIDIASMI is "run", or a file that `nvidia-smi -q -x` wrote.
	NVIDIASMI string `json:"nvidiaSMI"`
	// KernelLog is /dev/kmsg, or a file as dmesg or journalctl prints it.
	KernelLog string `json:"kernelLog"`
}

func (Probe) validate() error { return nil }
