package sysfs

import (
	"bufio"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"io"
	"strings"

	"github.com/ulikunitz/xz"
)

// IsArchive reports whether a file that starts with head is for ReadArchive. It
// goes by content, so that the file's name does not matter.
func IsArchive(head []byte) bool {
	return decompressor(head) != nil
}

func decompress(file *bufio.Reader) (io.Reader, error) {
	head, _ := file.Peek(tarBlock)
	open := decompressor(head)
	if open == nil {
		return nil, errNotArchive
	}
	return open(file)
}

// decompressor returns nil for a file that is no archive.
func decompressor(head []byte) func(io.Reader) (io.Reader, error) {
	const tarMagicAt = 257
	switch start := string(head); {
	case strings.HasPrefix(start, "\x1f\x8b"):
		return func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }
	case strings.HasPrefix(start, "BZh"):
		return func(r io.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil }
	case strings.HasPrefix(start, "\xfd7zXZ\x00"):
		return func(r io.Reader) (io.Reader, error) {
			stream, err := xz.NewReader(r)
			return xzReader{stream}, asXZError(err)
		}
	case len(start) > tarMagicAt && strings.HasPrefix(start[tarMagicAt:], "ustar"):
		return func(r io.Reader) (io.Reader, error) { return r, nil }
	}
	return nil
}

// xzError marks an error as xz's, whose own have no type to tell them by.
type xzError struct{ error }

func (e xzError) Unwrap() error { return e.error }

func asXZError(err error) error {
	if err == nil || errors.Is(err, io.EOF) {
		return err
	}
	return xzError{err}
}

type xzReader struct{ stream io.Reader }

func (r xzReader) Read(p []byte) (int, error) {
	n, err := r.stream.Read(p)
	return n, asXZError(err)
}
