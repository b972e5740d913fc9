package sysfs

import (
	"os"
	"path/filepath"
	"syscall"
)

// BootID returns the id that the kernel chose when the machine booted, or "".
func (r *Root) BootID() string { return r.String("proc/sys/kernel/random/boot_id") }

// Group returns the id of the group that owns a file such as dev/kfd. It is 0, as
// for root's, if the file cannot be seen; an archive does not keep owners.
func (r *Root) Group(name string) uint32 {
	info, err := os.Stat(filepath.Join(r.name, name))
	if err != nil {
		return 0
	}
	return info.Sys().(*syscall.Stat_t).Gid
}
