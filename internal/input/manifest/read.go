// Package manifest is the one reader and writer of YAML and JSON.
//
// It reads files as people save them, one object at a time so that a List of a
// whole cluster is never in memory, and it keeps line numbers and quoting so
// that an error can say what to change.
package manifest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits of input. etcd stores no object above 1.5 MiB, which indentation
// can make several times larger.
const (
	MaxInputBytes  = 8 << 30
	MaxObjectBytes = 16 << 20
	MaxDepth       = 64
)

// Stdin is the File of documents that come from standard input.
const Stdin = "standard input"

// ErrNotObjects is in the error for text that is not YAML, or not a mapping.
var ErrNotObjects = errors.New("not a valid YAML object")

var (
	errInputSize  = fmt.Errorf("larger than the limit of %d GiB for one file", MaxInputBytes>>30)
	errObjectSize = fmt.Errorf("larger than the limit of %d MiB for one object", MaxObjectBytes>>20)
	errDepth      = fmt.Errorf("nested deeper than the limit of %d levels", MaxDepth)
)

// Read calls each for every object in the given files, directories and "-"
// (standard input). A List counts as its items. Directories are searched in name
// order for .yaml, .yml and .json files that are not hidden.
func Read(paths []string, stdin io.Reader, each func(*Document) error) error {
	for _, path := range paths {
		var err error
		if path == "-" {
			err = ReadStream(Stdin, stdin, each)
		} else {
			err = readPath(path, each)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func readPath(path string, each func(*Document) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return readDir(path, each)
	case info.Size() > MaxInputBytes:
		return fmt.Errorf("%s: %w", path, errInputSize)
	}
	return ReadStream(path, file, each)
}

func readDir(dir string, each func(*Document) error) error {
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		hidden := err == nil && name != "." && strings.HasPrefix(entry.Name(), ".")
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", dir, err)
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden || entry.IsDir() || !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
			return nil
		}
		return readPath(filepath.Join(dir, name), each)
	})
}

// ReadStream is Read for one open stream, which messages call name.
func ReadStream(name string, r io.Reader, each func(*Document) error) error {
	const headBytes = 64 << 10
	limited := &io.LimitedReader{R: r, N: MaxInputBytes + 1}
	utf8 := transform.NewReader(limited, transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator))
	in := bufio.NewReaderSize(utf8, headBytes)
	s := &stream{file: name, each: each}

	head, err := in.Peek(headBytes)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		err = s.fail(err)
	case isJSON(head):
		err = s.readJSON(in)
	default:
		err = s.readYAML(in, 0)
	}
	if limited.N == 0 {
		return fmt.Errorf("%s: %w", name, errInputSize)
	}
	return err
}

// isJSON tells JSON from YAML, including YAML that starts with a brace. JSON has
// its own reader because a YAML parser refuses some of its escapes.
func isJSON(head []byte) bool {
	head = bytes.TrimSpace(head)
	rest := bytes.TrimLeft(head, "{[ \t\r\n")
	if len(rest) == len(head) || len(rest) > 0 && !bytes.ContainsAny(rest[:1], `"]}/`) {
		return false
	}
	for line := range bytes.Lines(head) {
		if bytes.HasPrefix(line, []byte("---")) || bytes.HasPrefix(bytes.TrimSpace(line), []byte("#")) {
			return false
		}
	}
	return true
}
