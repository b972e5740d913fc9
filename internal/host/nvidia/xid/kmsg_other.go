//go:build !linux

package xid

import (
	"errors"
	"io"
	"os"
)

func readRecords(*os.File, io.Writer) error {
	return errors.New("only Linux has a device with the kernel's log; give a file")
}
