// Package nvidia has the two sources that are opt-in: nvidia-smi and the kernel's
// log. They give readings only, and never fail: why one has nothing to say is
// itself a reading.
package nvidia

import (
	"errors"

	"github.com/nodeslice/nodeslice/internal/text"
	"github.com/nodeslice/nodeslice/source"
)

// kept is where a snapshot keeps what a source gave, or why it gave nothing.
type kept struct {
	host   *source.Host
	source string
}

// The files are in proc, so that no live machine has them.
func (k kept) file() string      { return "proc/nodeslice-" + k.source }
func (k kept) errorFile() string { return k.file() + ".error" }

func (k kept) exists() bool { return k.host.Has(k.file()) || k.host.Has(k.errorFile()) }

func (k kept) read() (string, error) {
	if why := k.host.String(k.errorFile()); why != "" {
		return "", errors.New(text.Printable(text.Cut(why, 500)))
	}
	return k.host.ReadFile(k.file())
}

func (k kept) write(content func() string) { k.host.Keep(k.file(), content) }

// fail tells the user why the source gave nothing, and returns that for the checks.
func (k kept) fail(err error) string {
	k.host.Keep(k.errorFile(), err.Error)
	k.host.Notef("source %s failed: %v", k.source, err)
	return err.Error()
}
