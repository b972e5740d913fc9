package config

// Probe says what a probe reports.
type Probe struct {
	// Sources names the sources to run; empty means all.
	Sources []string `json:"sources"`
	// All lists every PCI function, also bridges, chipset functions and VFs.
	All bool `json:"all"`
	// Identifiers adds serial numbers and MAC addresses.
	Identifiers bool `json:"identifiers"`
}

func (Probe) validate() error { return nil }
