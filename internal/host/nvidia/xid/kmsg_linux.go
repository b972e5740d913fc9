package xid

import (
	"errors"
	"io"
	"os"
	"syscall"
)

// readRecords reads what /dev/kmsg has, one record at a time, without waiting for more.
func readRecords(device *os.File, w io.Writer) error {
	// The file's own Read would wait.
	raw, err := device.SyscallConn()
	if err != nil {
		return err
	}
	record := make([]byte, 8<<10) // the kernel refuses a buffer that a record does not fit
	for total := 0; total <= MaxBytes; {
		var n int
		var readErr error
		if err := raw.Control(func(fd uintptr) { n, readErr = syscall.Read(int(fd), record) }); err != nil {
			return err
		}
		switch {
		case errors.Is(readErr, syscall.EAGAIN), readErr == nil && n == 0:
			return nil
		case errors.Is(readErr, syscall.EPIPE), errors.Is(readErr, syscall.EINTR):
			continue // EPIPE: the ring has overwritten some, and goes on with its oldest
		case readErr != nil:
			return readErr
		}
		if _, err := w.Write(record[:n]); err != nil {
			return err
		}
		total += n
	}
	return errTooLarge
}
