package agent

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/agent/state"
	"github.com/nodeslice/nodeslice/internal/agent/yield"
	"github.com/nodeslice/nodeslice/internal/input/config"
	"github.com/nodeslice/nodeslice/internal/testing/machinetest"
	"github.com/nodeslice/nodeslice/source"
)

func TestYieldRunsOutOnlyWhileTheSlicesAreWatched(t *testing.T) {
	const stored = `{"version": 1, "yields": {"0000:3b:00.0": {"to": "DRA driver other", "lapsedAt": "2030-01-01T00:00:00Z"}}}`
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "state.json"), []byte(stored), 0o600); err != nil {
		t.Fatal(err)
	}
	root, err := source.Open(machinetest.Dir(t, "small-vm"))
	if err != nil {
		t.Fatal(err)
	}
	a := New(Options{Root: root, Config: config.Default(), Log: slog.New(slog.DiscardHandler)})
	a.store = state.NewStore(dir)
	defer a.releaseLock()
	if err := a.checkLock(t.Context()); err != nil {
		t.Fatal(err)
	}
	var unseen, none *yield.Others = nil, yield.NewOthers()
	for _, step := range []struct {
		minute       int
		otherDrivers *yield.Others
		want         int
	}{{60, none, 1}, {61, unseen, 1}, {90, none, 1}, {99, none, 1}, {100, none, 0}} {
		a.updateYields(nfd.Features{}, step.otherDrivers, time.Date(2030, 1, 1, 0, step.minute, 0, 0, time.UTC))
		if got := len(a.state.Yields); got != step.want {
			t.Fatalf("minute %d: %d yields, want %d", step.minute, got, step.want)
		}
	}
}
