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

// A reconcile that takes this long is stuck: each of its requests has a timeout.
const stuckAfter = 5 * time.Minute

// status knows which parts of the agent's work fail. It logs only when that
// changes, so a lasting fault takes one line.
type status struct {
	log *slog.Logger

	mu        sync.Mutex
	started   bool
	problems  map[string]problem
	busySince time.Time
}

type problem struct {
	message string
	unready bool
}

// require reports on a part without which the agent is not ready.
func (s *status) require(part string, err error) { s.report(part, err, true) }

// prefer reports on a part that the agent can do without.
func (s *status) prefer(part string, err error) { s.report(part, err, false) }

func (s *status) report(part string, err error, unready bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	old, failed := s.problems[part]
	switch {
	case err == nil && failed:
		delete(s.problems, part)
		s.log.Info("Working again", "part", part)
	case err != nil && err.Error() != old.message:
		s.problems[part] = problem{err.Error(), unready}
		if unready {
			s.log.Error("Failing", "part", part, "err", err)
		} else {
			s.log.Warn("Doing without", "part", part, "err", err)
		}
	}
}

// begin marks the loop as busy until end is called.
func (s *status) begin() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.busySince = time.Now()
}

// end marks the loop as idle. A complete reconcile has tried every part.
func (s *status) end(complete bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.busySince, s.started = time.Time{}, s.started || complete
}

// unready lists the reasons why the agent is not ready.
func (s *status) unready() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var reasons []string
	for _, part := range slices.Sorted(maps.Keys(s.problems)) {
		if p := s.problems[part]; p.unready {
			reasons = append(reasons, part+": "+p.message)
		}
	}
	if len(reasons) == 0 && !s.started {
		return []string{"starting"}
	}
	return reasons
}

func (s *status) stuck() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.busySince.IsZero() && time.Since(s.busySince) > stuckAfter {
		return []string{"stuck since " + s.busySince.Format(time.RFC3339)}
	}
	return nil
}

// Ready reports whether all that the agent is to publish is published.
func (a *Agent) Ready() bool { return len(a.status.unready()) == 0 }

// Handler serves /healthz, /readyz and /metrics.
func (a *Agent) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /healthz", check(a.status.stuck))
	mux.Handle("GET /readyz", check(a.status.unready))
	mux.Handle("GET /metrics", promhttp.HandlerFor(a.metrics.registry, promhttp.HandlerOpts{DisableCompression: true}))
	return mux
}

func check(faults func() []string) http.HandlerFunc {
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
