package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/host/gentle"
	"github.com/nodeslice/nodeslice/internal/machine/probe"
	"github.com/nodeslice/nodeslice/source"
)

const (
	// One device makes a burst of uevents. A probe waits until there has been none
	// for burstQuiet, but no longer than burstLimit.
	burstQuiet = 200 * time.Millisecond
	burstLimit = time.Second
	// A second probe follows a burst after settleTime. A pod hears nothing of the
	// host's network interfaces, which get their names and links a little later.
	settleTime = 5 * time.Second
	// A source that fails is tried again after firstRetry, and then ever less often.
	// On a node that is busy starting, it has no last good features to fall back on.
	firstRetry = 2 * time.Second

	intervalJitter = 0.1
)

var errStillHung = errors.New("no answer: an earlier probe is still waiting for one")

// observation is one look at the machine.
type observation struct {
	began   time.Time
	bootID  string
	results []probe.Result
	// readers are the results of probe.Readers.
	readers []probe.Result
}

// prober looks at the machine beside the loop, so that a read which hangs does
// not keep the loop from restoring an object.
type prober struct {
	root              *source.Root
	sources, readers  []source.Source
	interval, timeout time.Duration
	// memory has what devices said while they were awake, in the boot with bootID.
	memory *source.Memory
	bootID string
	// suspects is the loop's list of devices to ask even if they sleep.
	suspects atomic.Pointer[[]string]

	// changed is for uevents, which are debounced, and due is for a probe at once.
	changed, due chan struct{}
	observed     chan observation
}

func newProber(root *source.Root, sources []source.Source, interval, timeout time.Duration) *prober {
	// A device that hangs is given up on well before its source is.
	p := &prober{root: root, interval: interval, timeout: timeout, memory: gentle.NewReader(timeout / 3)}
	p.changed, p.due, p.observed = make(chan struct{}, 1), make(chan struct{}, 1), make(chan observation)
	p.suspects.Store(new([]string))
	for _, s := range sources {
		p.sources = append(p.sources, exclusive{s, new(atomic.Bool)})
	}
	for _, r := range probe.Readers(sources, func() []string { return *p.suspects.Load() }) {
		p.readers = append(p.readers, exclusive{r, new(atomic.Bool)})
	}
	return p
}

func (p *prober) run(ctx context.Context, took func(time.Duration)) {
	for settling, retry := false, firstRetry; ; {
		o := p.observe(ctx)
		if ctx.Err() != nil {
			return // its sources were cut short, which is no failure of theirs
		}
		took(time.Since(o.began))
		select {
		case p.observed <- o:
		case <-ctx.Done():
			return
		}

		pause := wait.Jitter(p.interval, intervalJitter)
		if settling {
			pause, settling = min(pause, settleTime), false
		}
		if slices.ContainsFunc(o.results, func(r probe.Result) bool { return r.Err != nil }) {
			pause, retry = min(pause, retry), min(2*retry, p.interval)
		} else {
			retry = firstRetry
		}
		select {
		case <-time.After(pause):
		case <-p.due:
		case <-p.changed:
			p.awaitQuiet(ctx)
			settling = true
		case <-ctx.Done():
			return
		}
	}
}

func (p *prober) awaitQuiet(ctx context.Context) {
	for limit := time.After(burstLimit); ; {
		select {
		case <-p.changed:
		case <-time.After(burstQuiet):
			return
		case <-limit:
			return
		case <-ctx.Done():
			return
		}
	}
}

func (p *prober) observe(ctx context.Context) observation {
	o := observation{began: time.Now(), bootID: p.root.BootID()}
	if o.bootID != "" {
		if p.bootID != "" && p.bootID != o.bootID {
			p.memory.ForgetFiles()
		}
		p.bootID = o.bootID
	}
	ctx, cancel := context.WithTimeoutCause(ctx, p.timeout, fmt.Errorf("gave up after %v", p.timeout))
	defer cancel()
	results := probe.RunOn(ctx, source.NewHostWithMemory(ctx, p.root, p.memory), slices.Concat(p.sources, p.readers))
	o.results, o.readers = results[:len(p.sources)], results[len(p.sources):]
	return o
}

// exclusive runs a source at most once at a time. A read that hangs in the kernel
// cannot be interrupted, and each new attempt would tie up another thread.
type exclusive struct {
	source.Source
	busy *atomic.Bool
}

func (e exclusive) Discover(ctx context.Context, host *source.Host) (nfd.Features, error) {
	if e.busy.Swap(true) {
		return nfd.Features{}, errStillHung
	}
	defer e.busy.Store(false)
	return e.Source.Discover(ctx, host)
}

// signal wakes the reader of a channel with room for one, and never waits.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
