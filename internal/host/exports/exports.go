// Package exports opens whatever stands for a machine: the live one, a capture,
// or what another tool exported.
//
// An export is turned into the files that Linux would have for it, so the sources
// read it like any machine. Only what the export tells is written.
package exports

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/nodeslice/nodeslice/internal/host/sysfs"
)

// An export in XML or JSON is decoded in memory, so it has limits. That of a large
// server has about 2,000 objects in 300 KiB.
const (
	maxSize    = 16 << 20
	maxObjects = 500_000
)

// HeadSize is how much of a file tells its format. XML may start with a licence.
const HeadSize = 16 << 10

var errCut = errors.New("the file is cut short")

// format is one tool's kind of file.
type format struct {
	tool string
	// startsLike tells the format by the start of a file.
	startsLike func(head []byte) bool
	// objectStart is the character with which each object starts.
	objectStart string
	convert     func(content []byte, m *machine) error
}

// formatOf returns nil for a file that is no export.
func formatOf(head []byte) *format {
	head, _ = io.ReadAll(asUTF8(bytes.NewReader(head))) // bad text is replaced, not refused
	for _, f := range []format{
		{sysfs.Hwloc, startsLikeHwloc, "<", convertHwloc},
		{sysfs.Ghw, startsLikeGhw, "{", convertGhw},
	} {
		if f.startsLike(bytes.TrimSpace(head)) {
			return &f
		}
	}
	return nil
}

// asUTF8 reads text as an editor or PowerShell may have saved it.
func asUTF8(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
}

// Open opens a directory, an archive or an export. The empty name is the live machine.
func Open(name string) (*sysfs.Root, error) {
	if info, err := os.Stat(name); err != nil || info.IsDir() {
		root, err := sysfs.Open(name)
		if err != nil {
			return nil, err
		}
		return complete(name, root)
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, errors.Unwrap(err))
	}
	defer file.Close()
	return Read(name, file)
}

// complete adds to a sosreport what its commands tell, and leaves any other root as it is.
func complete(name string, root *sysfs.Root) (*sysfs.Root, error) {
	if !root.Has(sysfs.SosCommands) {
		return root, nil
	}
	root, err := completeSosreport(root)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return root, nil
}

// Read reads an archive or an export from a stream, which messages call name.
func Read(name string, r io.Reader) (*sysfs.Root, error) {
	stream := bufio.NewReaderSize(r, HeadSize)
	head, _ := stream.Peek(HeadSize) // reading gives the error again
	f := formatOf(head)
	if f == nil {
		root, err := sysfs.ReadArchive(name, stream)
		if err != nil {
			return nil, err
		}
		return complete(name, root)
	}
	root, err := f.read(name, stream)
	if err != nil {
		return nil, fmt.Errorf("%s: cannot read this %s export: %w", name, f.tool, err)
	}
	return root, nil
}

func (f format) read(name string, r io.Reader) (*sysfs.Root, error) {
	content, err := io.ReadAll(io.LimitReader(asUTF8(r), maxSize+1))
	switch {
	case err != nil:
		return nil, err
	case len(content) > maxSize:
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", maxSize>>20)
	case bytes.Count(content, []byte(f.objectStart)) > maxObjects:
		return nil, fmt.Errorf("it has more than the limit of %d objects", maxObjects)
	}
	m := newMachine(f.tool)
	if err := f.convert(content, m); err != nil {
		return nil, err
	}
	root, err := m.Root(name)
	if err == nil && root.Check() != nil {
		err = errors.New("it describes no hardware that nodeslice reads")
	}
	return root, err
}

// IsMachine reports whether name is for Open. It reads only the start of a file,
// and nothing from a pipe.
func IsMachine(name string) bool {
	info, err := os.Stat(name)
	if err == nil && info.IsDir() {
		_, err = sysfs.Open(name)
		return err == nil
	}
	return StartsLikeMachine(headOf(name))
}

// IsExport reports whether a file is hwloc's XML or ghw's JSON.
func IsExport(name string) bool { return formatOf(headOf(name)) != nil }

// StartsLikeMachine reports whether a stream whose first HeadSize bytes are given is for Read.
func StartsLikeMachine(head []byte) bool {
	return sysfs.IsArchive(head) || formatOf(head) != nil
}

// headOf returns the start of a regular file, or nothing.
func headOf(name string) []byte {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(name)
	if err != nil {
		return nil
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, HeadSize)) // what cannot be read is no machine
	return head
}
