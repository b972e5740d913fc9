package sysfs

// The tools whose exports can stand for a machine.
const (
	Hwloc     = "hwloc"
	Ghw       = "ghw"
	Sosreport = "sosreport"
)

// exportFile names the tool. It is a file so that a snapshot keeps it, and in proc
// so that no live machine has it.
const exportFile = "proc/nodeslice-export"

// Export names the tool whose export the root was made from, or returns "". In an
// export, a file that is absent proves nothing about the machine.
func (r *Root) Export() string {
	return r.String(exportFile)
}
