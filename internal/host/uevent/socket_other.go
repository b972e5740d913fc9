//go:build !linux

package uevent

import (
	"errors"
	"os"
)

func open() (*os.File, error) {
	return nil, errors.New("only Linux has uevents")
}
