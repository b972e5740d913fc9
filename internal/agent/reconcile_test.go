package agent

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/agent/state"
	"github.com/nodeslice/nodeslice/internal/input/config"
	"github.com/nodeslice/nodeslice/internal/translate"
)

func TestYieldRunsOutOnlyWhileTheSlicesAreWatched(t *testing.T) {
	const stored = `{"version": 1, "yields": {"0000:3b:00.0": {"to": "DRA driver other", "lapsedAt": "2030-01-01T00:00:00Z"}}}`
	dir := t.TempDir()
	translator, err1 := translate.New(translate.Options{})
	store, err2 := state.Open(dir)
	if err := errors.Join(err1, err2, os.WriteFile(filepath.Join(dir, "state.json"), []byte(stored), 0o600)); err != nil {
		t.Fatal(err)
	}
	a := New(Options{Config: config.Default(), Log: slog.New(slog.DiscardHandler), Translator: translator})
	a.store = store
	defer a.stop()
	if err := a.tryToLead(t.Context()); err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		minute int
		outage error
		want   int
	}{{60, nil, 1}, {61, errors.New("connection refused"), 1}, {90, nil, 1}, {99, nil, 1}, {100, nil, 0}} {
		a.view = view{slices: map[string]slice{}, slicesErr: step.outage}
		a.updateYields(nfd.Features{}, time.Date(2030, 1, 1, 0, step.minute, 0, 0, time.UTC))
		if got := len(a.state.Yields); got != step.want {
			t.Fatalf("minute %d: %d yields, want %d", step.minute, got, step.want)
		}
	}
}
