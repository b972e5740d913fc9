package nvidia

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nodeslice/nodeslice/internal/host/reading"
	"github.com/nodeslice/nodeslice/internal/testing/machinetest"
	"github.com/nodeslice/nodeslice/source"
)

const report = `<nvidia_smi_log><gpu id="00000000:13:00.0"><gpu_recovery_action>Reset</gpu_recovery_action></gpu></nvidia_smi_log>`

// prober returns a function that probes with a source, within a time limit.
func prober(t *testing.T, s *SMI) func(limit time.Duration) reading.SMI {
	root, err := source.Open(machinetest.Dir(t, "gpu-server"))
	must(t, err)
	return func(limit time.Duration) reading.SMI {
		ctx, cancel := context.WithTimeout(t.Context(), limit)
		defer cancel()
		host := source.NewHost(ctx, root)
		_, err := s.Discover(ctx, host)
		must(t, err)
		return *host.Readings.SMI
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAFileIsStaleOnlyToTheAgent(t *testing.T) {
	file := filepath.Join(t.TempDir(), "smi.xml")
	must(t, os.WriteFile(file, []byte(report), 0o644))
	agent := prober(t, &SMI{From: file, Agent: true})
	if got := agent(time.Minute); got.Unavailable != "" {
		t.Fatalf("a new file gave %+v", got)
	}

	must(t, os.Chtimes(file, time.Time{}, time.Now().Add(-staleAfter-time.Minute)))
	if got := agent(time.Minute); !strings.Contains(got.Unavailable, "is stale") || len(got.GPUs) != 1 {
		t.Errorf("the agent got %+v, want its last GPU and a stale file", got)
	}
	if got := prober(t, &SMI{From: file, Agent: true})(time.Minute); got.Unavailable == "" || len(got.GPUs) != 0 {
		t.Errorf("a new agent got %+v, want nothing from a stale file", got)
	}
	if got := prober(t, &SMI{From: file})(time.Minute); got.Unavailable != "" || len(got.GPUs) != 1 {
		t.Errorf("a command got %+v", got)
	}
}

func TestASlowProgramRunsOnceAndServesALaterProbe(t *testing.T) {
	dir := t.TempDir()
	script := "#!/bin/sh\ncd " + dir + "\necho >> runs\nuntil test -e go; do sleep 0.05; done\necho '" + report + "'\n"
	must(t, os.WriteFile(filepath.Join(dir, "nvidia-smi"), []byte(script), 0o755))
	t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	agent := prober(t, &SMI{From: Run, Agent: true})
	for range 3 {
		if got := agent(100 * time.Millisecond); got.Unavailable != "nvidia-smi: no answer yet" {
			t.Errorf("got %+v", got)
		}
	}
	if runs, _ := os.ReadFile(filepath.Join(dir, "runs")); len(runs) > 1 {
		t.Errorf("the program ran %d times at once", len(runs))
	}
	must(t, os.WriteFile(filepath.Join(dir, "go"), nil, 0o644))
	for deadline := time.Now().Add(time.Minute); len(agent(time.Minute).GPUs) == 0; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the answer never came")
		}
	}
}
