package xid

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// MaxBytes is the most that one Read takes in: a whole file at first, and then what was added.
	MaxBytes = 256 << 20
	// pipeTimeout ends the wait for a pipe that nobody closes.
	pipeTimeout = 10 * time.Second
	// tailBytes of what was read tell a file that grew from one that was replaced.
	tailBytes = 1024
)

var errTooLarge = fmt.Errorf("larger than %d MiB, the limit for a kernel log", MaxBytes>>20)

// Follower reads /dev/kmsg or a file. Each Read takes in only what was added since
// the one before. It is safe for concurrent use.
type Follower struct {
	name string

	mu      sync.Mutex
	parser  *parser
	decoded io.Writer // the parser, behind a decoder of UTF-16
	offset  int64
	tail    []byte
	device  *os.File // /dev/kmsg stays open, as it keeps each reader's place
}

// Follow returns a Follower, and opens nothing yet.
func Follow(name string) *Follower { return &Follower{name: name} }

// Read returns all that the log holds.
func (f *Follower) Read() (Log, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.parser == nil {
		f.restart()
	}
	if err := f.read(); err != nil {
		var pathErr *fs.PathError
		if errors.As(err, &pathErr) {
			err = pathErr.Err
		}
		if errors.Is(err, fs.ErrPermission) && f.name == Kmsg {
			err = fmt.Errorf("%w: it needs root, and in a pod privilege", err)
		}
		return Log{}, fmt.Errorf("%s: %w", f.name, err)
	}
	return f.parser.log(), nil
}

// Kmsg is the running kernel's log.
const Kmsg = "/dev/kmsg"

func (f *Follower) restart() {
	f.parser, f.offset, f.tail = newParser(), 0, nil
	f.decoded = transform.NewWriter(f.parser, unicode.BOMOverride(transform.Nop))
}

func (f *Follower) read() error {
	if f.device != nil {
		return readRecords(f.device, f.parser)
	}
	file, err := os.OpenFile(f.name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err == nil && info.Mode()&fs.ModeCharDevice != 0 {
		f.device = file
		return readRecords(file, f.parser)
	}
	defer file.Close()
	switch {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		_ = file.SetReadDeadline(time.Now().Add(pipeTimeout)) // a directory has none, and fails to be read
		return f.copy(file)
	}
	before := make([]byte, len(f.tail))
	if _, err := file.ReadAt(before, f.offset-int64(len(before))); err != nil || !bytes.Equal(before, f.tail) {
		f.restart()
	}
	if info.Size()-f.offset > MaxBytes {
		return errTooLarge
	}
	if _, err := file.Seek(f.offset, io.SeekStart); err != nil {
		return err
	}
	return f.copy(file)
}

func (f *Follower) copy(file io.Reader) error {
	buffer := make([]byte, 64<<10)
	for start := f.offset; f.offset-start <= MaxBytes; {
		n, err := file.Read(buffer)
		if f.offset == 0 && isBinary(buffer[:n]) {
			return errors.New("it is compressed or binary; give the text that dmesg or journalctl -k prints")
		}
		if _, err := f.decoded.Write(buffer[:n]); err != nil {
			return err
		}
		f.offset += int64(n)
		f.tail = append(f.tail, buffer[max(0, n-tailBytes):n]...)
		f.tail = f.tail[max(0, len(f.tail)-tailBytes):]
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return errTooLarge
}

// isBinary looks at the start of a file, which would otherwise pass for a log with no errors.
func isBinary(start []byte) bool {
	for _, magic := range []string{"\x1f\x8b", "\xfd7zXZ", "\x28\xb5\x2f\xfd", "BZh", "PK\x03\x04", "LPKSHHRH"} {
		if bytes.HasPrefix(start, []byte(magic)) {
			return true
		}
	}
	if bytes.HasPrefix(start, []byte("\xff\xfe")) || bytes.HasPrefix(start, []byte("\xfe\xff")) {
		return false // UTF-16
	}
	start = bytes.Trim(start, "\x00")
	start = start[:min(len(start), 512)]
	controls := 0
	for _, b := range start {
		if b < '\t' || '\r' < b && b < '\x1b' {
			controls++
		}
	}
	return controls > len(start)/32
}
