package agent

import (
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/nodeslice/nodeslice/internal/text"
)

// A pass of the loop that takes this long is stuck.
const stuckAfter = 5 * time.Minute

// severity says what a part's failure means for the agent.
type severity int

const (
	onlyWarning severity = iota
	notReady             // /readyz fails
	notAlive             // /healthz fails too, so the kubelet restarts the agent
)

// Status knows which parts of the agent's work fail. It logs only when that
// changes, so a lasting fault takes one line.
type Status struct {
	log *slog.Logger

	mu        sync.Mutex
	problems  map[string]problem
	starting  map[string]bool // the required parts that have not reported yet
	busySince time.Time
}

type problem struct {
	message  string
	severity severity
}

func newStatus(log *slog.Logger) *Status {
	return &Status{log: log, problems: map[string]problem{}, starting: map[string]bool{}}
}

// ReportWarning reports on a part that the agent can do without. A nil error says
// that the part works.
func (s *Status) ReportWarning(part string, err error) { s.report(part, err, onlyWarning) }

func (s *Status) reportNotReady(part string, err error) { s.report(part, err, notReady) }

func (s *Status) reportNotAlive(part string, err error) { s.report(part, err, notAlive) }

func (s *Status) report(part string, err error, level severity) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.starting, part)
	old, failed := s.problems[part]
	switch {
	case err == nil && failed:
		delete(s.problems, part)
		s.log.Info("Working again", "part", part)
	case err != nil && err.Error() != old.message:
		s.problems[part] = problem{err.Error(), level}
		if level == onlyWarning {
			s.log.Warn("Doing without", "part", part, "err", err)
		} else {
			s.log.Error("Failing", "part", part, "err", err)
		}
	}
}

// expect keeps the agent from being ready until a part has reported.
func (s *Status) expect(part string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.starting[part] = true
}

// setBusy says whether the loop is in a pass.
func (s *Status) setBusy(busy bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.busySince = time.Time{}
	if busy {
		s.busySince = time.Now()
	}
}

// whyNotReady lists the reasons why the agent is not ready.
func (s *Status) whyNotReady() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	reasons := s.problemsOf(notReady)
	if len(reasons) == 0 && len(s.starting) > 0 {
		return []string{"starting"}
	}
	return reasons
}

// whyNotAlive lists the reasons why the agent should be restarted.
func (s *Status) whyNotAlive() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	reasons := s.problemsOf(notAlive)
	if !s.busySince.IsZero() && time.Since(s.busySince) > stuckAfter {
		reasons = append(reasons, "stuck since "+s.busySince.Format(time.RFC3339))
	}
	return reasons
}

func (s *Status) problemsOf(least severity) (lines []string) {
	for _, part := range slices.Sorted(maps.Keys(s.problems)) {
		if p := s.problems[part]; p.severity >= least {
			lines = append(lines, part+": "+p.message)
		}
	}
	return lines
}

// Ready reports whether everything that the agent should publish is published.
func (a *Agent) Ready() bool { return len(a.status.whyNotReady()) == 0 }

// Handler serves /healthz, /readyz and /metrics.
func (a *Agent) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /healthz", serveFaults(a.status.whyNotAlive))
	mux.Handle("GET /readyz", serveFaults(a.status.whyNotReady))
	mux.Handle("GET /metrics", promhttp.HandlerFor(a.metrics.registry, promhttp.HandlerOpts{DisableCompression: true}))
	return mux
}

func serveFaults(faults func() []string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		lines := faults()
		if len(lines) == 0 {
			lines = []string{"ok"}
		} else {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		for _, line := range lines {
			fmt.Fprintln(w, text.Printable(line))
		}
	}
}
