package resident

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// DropStartup unmaps the pages of the program that have been read so far. Package
// initialisation touches most of the binary, such as every Kubernetes type and the
// CEL compiler, and the agent never looks at much of that again. What it does need
// comes back from the page cache, and the kernel can reclaim the rest first.
func DropStartup() error {
	program, err := os.Readlink("/proc/self/exe")
	if err != nil {
		return err
	}
	smaps, err := os.ReadFile("/proc/self/smaps")
	if err != nil {
		return err
	}
	for _, m := range unchanged(string(smaps), program) {
		if _, _, errno := unix.Syscall(unix.SYS_MADVISE, m.start, m.end-m.start, unix.MADV_DONTNEED); errno != 0 {
			return os.NewSyscallError("madvise", errno)
		}
	}
	return nil
}

type mapping struct{ start, end uintptr }

// unchanged returns the read-only mappings of a file that still equal it. One that
// the loader has relocated has anonymous pages, and dropping those would lose them.
func unchanged(smaps, file string) []mapping {
	var found []mapping
	var m mapping
	candidate := false
	for line := range strings.Lines(smaps) {
		var start, end uintptr
		var permissions string
		if _, err := fmt.Sscanf(line, "%x-%x %s", &start, &end, &permissions); err == nil {
			m, candidate = mapping{start, end}, !strings.Contains(permissions, "w") && strings.HasSuffix(line, " "+file+"\n")
		} else if candidate && strings.Join(strings.Fields(line), " ") == "Anonymous: 0 kB" {
			found = append(found, m)
		}
	}
	return found
}
