package manifest

import (
	"bytes"
	"errors"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"
)

// utf8Text refuses what is not UTF-8, except after a '#' on its line. An editor that
// saves in a legacy encoding mostly spoils only a comment, and kubectl takes such a file.
type utf8Text struct {
	afterHash bool
}

func (t *utf8Text) Reset() { t.afterHash = false }

func (t *utf8Text) Transform(dst, src []byte, atEOF bool) (written, read int, _ error) {
	for {
		w, r, err := encoding.UTF8Validator.Transform(dst[written:], src[read:], atEOF)
		valid := src[read : read+r]
		newline := bytes.LastIndexByte(valid, '\n')
		t.afterHash = t.afterHash && newline < 0 || bytes.IndexByte(valid[newline+1:], '#') >= 0
		written, read = written+w, read+r
		if !errors.Is(err, encoding.ErrInvalidUTF8) || !t.afterHash {
			return written, read, err
		}
		const replacement = "\uFFFD" // as in kubectl
		if len(dst)-written < len(replacement) {
			return written, read, transform.ErrShortDst
		}
		written, read = written+copy(dst[written:], replacement), read+1
	}
}
