// Package smi reads what `nvidia-smi -q -x` prints, from a file or by running it.
package smi

// Report is what nvidia-smi says of a machine's GPUs.
type Report struct {
	GPUs []GPU
	// Lost has the addresses of the GPUs that it says it cannot reach.
	Lost []string
	// XML is the document in UTF-8, without its lists of processes. A line before it
	// names each lost GPU.
	XML string
}

// GPU is one GPU of a report. What nvidia-smi does not know is empty, false or 0.
type GPU struct {
	// Address is the PCI address as the kernel spells it.
	Address string
	// Architecture is a name such as "ada-lovelace".
	Architecture string
	MemoryBytes  int64
	// Virtual is true for a vGPU in a guest.
	Virtual bool
	// HasMIG is true if the GPU can be in MIG mode.
	HasMIG, MIGEnabled bool
	MIGInstances       int64

	// Uncorrectable counts the ECC errors since the driver was loaded.
	Uncorrectable int64
	// RepairPending is true if a row, page, channel or TPC is replaced at the next reset.
	RepairPending bool
	// RemapFailed is true if a bad row could not be replaced.
	RemapFailed bool
	// Unrepairable is true if the memory has passed one of NVIDIA's limits for a return.
	Unrepairable bool
	// MemoryUnread is true if the driver gave an error in place of the ECC counts or the remapped rows.
	MemoryUnread bool
	// RecoveryAction is what the driver wants done, such as "Reset".
	RecoveryAction string
	// RecoveryUnread is true if the driver gave an error in place of that.
	RecoveryUnread bool
	Fabric         Fabric
}

// Fabric is a GPU's place among NVSwitches. It is empty for a GPU that has none.
type Fabric struct {
	// State is "Not Started", "In Progress" or "Completed".
	State string
	// Unread is true if the driver gave an error in place of the state.
	Unread bool
	// Status is "Success", or why the GPU could not join.
	Status string
	// Clique is "<cluster UUID>.<clique id>", if the fabric joins several machines.
	Clique             string
	Unhealthy, Reduced bool
}
