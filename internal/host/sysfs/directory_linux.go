package sysfs

import (
	"errors"
	"os"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"
)

// beneath has the kernel confine a path, in one system call where os.Root makes
// two for each element. A probe is little else than opening small files.
//
// It hands every failure but "not found" to os.Root, because openat2 is missing
// before Linux 5.6, forbidden by some seccomp profiles, and gives up whenever
// anything is mounted or renamed during a lookup.
type beneath struct {
	directory
	top *os.File
	fd  int
}

func accelerate(d directory) tree {
	top, err := d.root.Open(".")
	if err != nil {
		return d
	}
	return beneath{d, top, int(top.Fd())}
}

func (b beneath) openat(name string, flags uint64) (int, error) {
	defer runtime.KeepAlive(b.top)
	return unix.Openat2(b.fd, name, &unix.OpenHow{Flags: flags | unix.O_CLOEXEC, Resolve: unix.RESOLVE_BENEATH})
}

func (b beneath) readFile(name string) (string, error) {
	fd, err := b.openat(name, unix.O_RDONLY|unix.O_NONBLOCK)
	if errors.Is(err, unix.ENOENT) {
		return "", err
	} else if err != nil {
		return b.directory.readFile(name)
	}
	defer unix.Close(fd)

	var small [512]byte
	content := small[:0]
	for len(content) <= maxFileSize {
		n, err := unix.Read(fd, content[len(content):cap(content)])
		if errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil {
			return "", err
		}
		content = content[:len(content)+n]
		// A short read ends a file in sysfs, but only a record in procfs.
		if n == 0 || len(content) < len(small) && strings.HasPrefix(name, "sys/") {
			return string(content), nil
		}
		if len(content) == cap(content) {
			content = append(make([]byte, 0, 4*len(content)), content...)
		}
	}
	return "", errTooLarge
}

func (b beneath) readDir(name string) ([]string, error) {
	fd, err := b.openat(name, unix.O_RDONLY|unix.O_DIRECTORY)
	if errors.Is(err, unix.ENOENT) {
		return nil, err
	} else if err != nil {
		return b.directory.readDir(name)
	}
	dir := os.NewFile(uintptr(fd), name)
	defer dir.Close()
	return dir.Readdirnames(0)
}

func (b beneath) readLink(name string) (string, error) {
	fd, err := b.openat(name, unix.O_PATH|unix.O_NOFOLLOW)
	if errors.Is(err, unix.ENOENT) {
		return "", err
	} else if err != nil {
		return b.directory.readLink(name)
	}
	defer unix.Close(fd)
	var target [unix.PathMax]byte
	n, err := unix.Readlinkat(fd, "", target[:])
	if err != nil {
		return "", err
	}
	return string(target[:n]), nil
}

func (b beneath) has(name string) bool {
	fd, err := b.openat(name, unix.O_PATH|unix.O_NOFOLLOW)
	if err != nil {
		return !errors.Is(err, unix.ENOENT) && b.directory.has(name)
	}
	_ = unix.Close(fd) // nothing was written
	return true
}
