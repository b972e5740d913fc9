package agent

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/util/wait"
)

// Output publishes snapshots somewhere. Each output has its own goroutine, so it may
// wait for as long as it must. If it also has a method Stop(), that is called after
// the last Sync of all outputs, and before the agent releases its lock.
type Output interface {
	// Sync makes what is published agree with a snapshot. It is called for the latest
	// snapshot only, and often for one that changes nothing, which must cost no
	// request. It must write nothing unless the snapshot is Leading.
	//
	// After an error it is called again with a growing delay, or at once if there is
	// something new to publish. ErrPending and Blocked are the exceptions.
	Sync(ctx context.Context, snapshot *Snapshot) error
}

// ErrPending says that nothing is wrong, but an output needs a later snapshot.
var ErrPending = errors.New("waiting for a later snapshot")

// Blocked marks a fault that trying again cannot mend, such as a missing Node. The
// output is called again with the next snapshot, and without a delay.
func Blocked(err error) error { return blockedError{err} }

type blockedError struct{ error }

func (e blockedError) Unwrap() error { return e.error }

// AddOutput adds an output without which the agent is not ready. The name appears
// in the log, /readyz and the metrics. It must be called before Run.
func (a *Agent) AddOutput(name string, output Output) {
	a.status.expect(name)
	a.addOutput(name, output, a.status.reportNotReady)
}

// AddOptionalOutput is AddOutput for an output whose failure is only a warning.
func (a *Agent) AddOptionalOutput(name string, output Output) {
	a.addOutput(name, output, a.status.ReportWarning)
}

func (a *Agent) addOutput(name string, output Output, report func(part string, err error)) {
	a.outputs = append(a.outputs, &outputRunner{
		output:      output,
		latest:      &a.latest,
		wake:        make(chan struct{}, 1),
		report:      func(err error) { report(name, err) },
		lastSuccess: a.metrics.lastSuccess.WithLabelValues(name),
	})
}

// handOut makes a snapshot the latest, and wakes the outputs.
func (a *Agent) handOut(snapshot *Snapshot) {
	a.latest.Store(snapshot)
	for _, output := range a.outputs {
		signal(output.wake)
	}
}

// outputRunner calls one output, and keeps its backoff.
type outputRunner struct {
	output      Output
	latest      *atomic.Pointer[Snapshot]
	wake        chan struct{}
	report      func(error)
	lastSuccess prometheus.Gauge
}

// newBackoff allows six attempts in the first 30 seconds, and then one every 20 to 30.
func newBackoff() wait.Backoff {
	return wait.Backoff{Duration: 500 * time.Millisecond, Factor: 2, Jitter: 0.5, Steps: 100, Cap: 20 * time.Second}
}

func (r *outputRunner) run(ctx context.Context) {
	backoff := newBackoff()
	var failed *Snapshot // the snapshot of the last attempt, if that failed
	var retry <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-retry:
		case <-r.wake:
			// An attempt that fails half-way causes a new snapshot by its own writes.
			if failed != nil && failed.samePublishedContent(r.latest.Load()) {
				continue
			}
		}
		snapshot := r.latest.Load()
		err := r.output.Sync(ctx, snapshot)
		if ctx.Err() != nil {
			return // being told to stop is no failure
		}
		failed, retry = nil, nil
		if errors.Is(err, ErrPending) {
			continue
		}
		if _, blocked := errors.AsType[blockedError](err); err == nil {
			backoff = newBackoff()
			r.lastSuccess.SetToCurrentTime()
		} else if !blocked {
			failed, retry = snapshot, time.After(backoff.Step())
		}
		r.report(err)
	}
}

func (r *outputRunner) stop() {
	if stopper, ok := r.output.(interface{ Stop() }); ok {
		stopper.Stop()
	}
}
