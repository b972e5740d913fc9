package fleet

import (
	"bytes"
	"io"
	"io/fs"
	"os"

	"github.com/nodeslice/nodeslice/internal/host/exports"
	"github.com/nodeslice/nodeslice/internal/host/sysfs"
	"github.com/nodeslice/nodeslice/internal/input/manifest"
)

// openStream looks at the start of standard input or a pipe, to tell a capture from a
// file of objects. Those can be read only once, so the input keeps the stream.
func (l *Loader) openStream(in input) input {
	stream := l.Stdin
	if in.path != StandardInput {
		if info, err := os.Stat(in.path); err != nil || in.listed || info.Mode()&fs.ModeNamedPipe == 0 {
			return in
		}
		if stream, in.err = os.Open(in.path); in.err != nil { // it stays open while the command runs
			in.probed = false
			return in
		}
	}
	head, err := io.ReadAll(io.LimitReader(stream, exports.HeadSize))
	in.stream = bytes.NewReader(head)
	if err != nil || len(head) == exports.HeadSize { // else it has ended, and a terminal would wait again
		in.stream = io.MultiReader(in.stream, stream)
	}
	in.probed = in.probed || exports.StartsLikeMachine(head)
	return in
}

// openMachine opens an input that is probed.
func (in input) openMachine() (*sysfs.Root, error) {
	if in.stream != nil {
		return exports.Read(displayName(in.path), in.stream)
	}
	return exports.Open(in.path)
}

// readDocuments reads an input that is not probed.
func (in input) readDocuments(each func(*manifest.Document) error) error {
	if in.stream != nil {
		return manifest.ExplainTemplate(manifest.ReadStream(displayName(in.path), in.stream, each))
	}
	return manifest.Read([]string{in.path}, nil, each)
}
