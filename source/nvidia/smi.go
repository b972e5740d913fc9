package nvidia

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/host/nvidia/smi"
	"github.com/nodeslice/nodeslice/internal/host/reading"
	"github.com/nodeslice/nodeslice/source"
)

// Run, as an SMI's From, runs the program.
const Run = "run"

const (
	commandTimeout = 15 * time.Second
	agentTimeout   = time.Minute
	// An agent's probe waits this long for a query. One that takes longer serves the next probe.
	agentPatience = 3 * time.Second
	// An agent rests between two queries for restFactor times as long as the first took.
	restFactor = 10
	maxRest    = time.Minute
	staleAfter = 5 * time.Minute
)

// SMI is the source that asks nvidia-smi. It must not be copied.
type SMI struct {
	// From is Run, or a file that `nvidia-smi -q -x` wrote. If it is empty, the
	// source reads only what a snapshot holds.
	From string
	// Agent is set if the source is asked again and again. A file can then be stale.
	Agent bool
	// Identifiers leaves serial numbers in a snapshot.
	Identifiers bool

	mu      sync.Mutex
	running chan struct{} // closed when the query that is under way ends
	started time.Time
	next    time.Time  // when the rest ends
	report  smi.Report // the last good one
	err     error      // of the last query
}

// Name implements source.Source.
func (*SMI) Name() string { return "nvidia-smi" }

// Discover implements source.Source.
func (s *SMI) Discover(ctx context.Context, host *source.Host) (nfd.Features, error) {
	snapshot := kept{host, s.Name()}
	var report smi.Report
	var err error
	switch {
	case (s.From == "" || s.From == Run) && snapshot.exists():
		report, err = parseKept(snapshot)
	case s.From == "":
		return nfd.Features{}, nil
	default:
		report, err = s.ask(ctx)
	}

	host.Readings.SMI = &reading.SMI{GPUs: report.GPUs, Lost: report.Lost}
	switch {
	case err != nil:
		host.Readings.SMI.Unavailable = snapshot.fail(err)
	case s.Identifiers:
		snapshot.write(func() string { return report.XML })
	default:
		snapshot.write(report.WithoutIdentifiers)
	}
	for _, gpu := range report.GPUs {
		if !host.Has("sys/bus/pci/devices/" + gpu.Address) {
			host.Notef("nvidia-smi lists a GPU at %s, where the machine has none", gpu.Address)
		}
	}
	return nfd.Features{}, nil
}

func parseKept(snapshot kept) (smi.Report, error) {
	content, err := snapshot.read()
	if err != nil {
		return smi.Report{}, err
	}
	report, err := smi.Parse([]byte(content))
	if err != nil {
		return report, fmt.Errorf("%s: %w", snapshot.file(), err)
	}
	return report, nil
}

// ask returns the last good report, and an error if that is not up to date. The
// query runs apart, since a program that is stuck in the driver cannot be killed.
func (s *SMI) ask(ctx context.Context) (smi.Report, error) {
	timeout, patience := commandTimeout, commandTimeout+2*time.Second // time to be killed
	if s.Agent {
		timeout, patience = agentTimeout, agentPatience
		if deadline, ok := ctx.Deadline(); ok {
			patience = min(patience, time.Until(deadline)/2)
		}
	}
	if done, started := s.start(ctx, timeout); done != nil {
		select {
		case <-done:
		case <-ctx.Done():
		case <-time.After(patience - time.Since(started)):
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.running != nil && time.Since(s.started) > timeout:
		return s.report, fmt.Errorf("%s: no answer in %v", s.what(), timeout)
	case s.running != nil && s.report.XML == "" && s.err == nil:
		return s.report, fmt.Errorf("%s: no answer yet", s.what())
	}
	return s.report, s.err
}

func (s *SMI) what() string {
	if s.From == Run {
		return "nvidia-smi"
	}
	return s.From
}

// start starts a query, unless one is under way or the source rests. It returns
// the one that is under way, if any.
func (s *SMI) start(ctx context.Context, timeout time.Duration) (done <-chan struct{}, started time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running != nil || time.Now().Before(s.next) {
		return s.running, s.started
	}
	if s.Agent {
		ctx = context.WithoutCancel(ctx) // the query may outlast the probe
	}
	s.running, s.started = make(chan struct{}), time.Now()
	go func() {
		ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer in %v", timeout))
		defer cancel()
		s.finish(s.query(ctx))
	}()
	return s.running, s.started
}

func (s *SMI) finish(report smi.Report, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err = err; err == nil {
		s.report = withEarlierGPUs(report, s.report)
	}
	if took := time.Since(s.started); s.From == Run && took > time.Second {
		s.next = time.Now().Add(min(restFactor*took, maxRest))
	}
	close(s.running)
	s.running = nil
}

// withEarlierGPUs keeps what is known of the GPUs that a report leaves out because one
// is lost, so that their devices keep their attributes.
func withEarlierGPUs(report, earlier smi.Report) smi.Report {
	if len(report.Lost) == 0 {
		return report
	}
	for _, gpu := range earlier.GPUs {
		if !slices.ContainsFunc(report.GPUs, func(g smi.GPU) bool { return g.Address == gpu.Address }) {
			report.GPUs = append(report.GPUs, gpu)
		}
	}
	return report
}

func (s *SMI) query(ctx context.Context) (smi.Report, error) {
	if s.From == Run {
		return smi.Run(ctx)
	}
	report, written, err := smi.ReadFile(s.From)
	if err == nil && s.Agent && time.Since(written) > staleAfter {
		err = errors.New(s.From + " is stale: it was last written at " + written.UTC().Format(time.RFC3339))
	}
	return report, err
}
