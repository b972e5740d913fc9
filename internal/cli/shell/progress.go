package shell

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"
)

const (
	progressDelay    = time.Second
	progressInterval = 200 * time.Millisecond
	eraseLine        = "\r\x1b[K"
)

// progress is a line on a terminal that says how far slow work has come.
type progress struct {
	// terminal is nil where nothing is to be shown.
	terminal io.Writer

	mutex sync.Mutex
	timer *time.Timer // nil while there is no work
	line  string
	shown bool
}

func newProgress(stderr io.Writer) *progress {
	if !IsTerminal(stderr) || os.Getenv("TERM") == "dumb" {
		return &progress{}
	}
	return &progress{terminal: stderr}
}

// Progress says how many things are done, of a total that is 0 if it is unknown. It
// shows on a terminal once the work has taken a second, until EndProgress. It is safe
// for concurrent use.
func (a *App) Progress(things string, done, total int) {
	switch {
	case a.progress.terminal == nil:
	case total > 1:
		a.progress.set(fmt.Sprintf("%d of %d %s", done, total, things))
	case done > 0:
		a.progress.set(fmt.Sprintf("%d %s", done, things))
	default:
		a.progress.set(things)
	}
}

// EndProgress takes the line of Progress away.
func (a *App) EndProgress() { a.progress.end() }

func (p *progress) set(line string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.line = line
	if p.timer == nil {
		p.timer = time.AfterFunc(progressDelay, p.draw)
	}
}

func (p *progress) draw() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.timer != nil {
		fmt.Fprint(p.terminal, eraseLine, "nodeslice: ", p.line)
		p.shown = true
		p.timer.Reset(progressInterval)
	}
}

func (p *progress) end() {
	p.without(func() {
		if p.timer != nil {
			p.timer.Stop()
			p.timer = nil
		}
	})
}

// without erases the line, and keeps it away while do runs.
func (p *progress) without(do func()) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.shown {
		fmt.Fprint(p.terminal, eraseLine)
		p.shown = false
	}
	do()
}
