package probe

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/input/config"
	"github.com/nodeslice/nodeslice/internal/machine/check"
	"github.com/nodeslice/nodeslice/internal/schema"
	"github.com/nodeslice/nodeslice/source"
)

// timeout ends the wait for a driver that is stuck.
const timeout = 20 * time.Second

// Outcome is all that one look at a machine gave.
type Outcome struct {
	// Spec has the findings as hw.finding, and the health that follows from them.
	Spec nfd.NodeFeatureSpec
	// Gaps is what the checks could not look at.
	Gaps []check.Gap
	// Ignored is what check.ignore has silenced.
	Ignored []schema.Finding
	// Notes tell the user which sources failed, and what was out of reach.
	Notes []string
}

// Machine looks at a machine once. It fails only if every source did.
func Machine(ctx context.Context, root *source.Root, cfg config.Config) (Outcome, error) {
	sources, err := Sources(cfg.Probe)
	if err != nil {
		return Outcome{}, err
	}
	wanted, err := check.LoadSpec(cfg.Check.Spec)
	if err != nil {
		return Outcome{}, err
	}
	limited, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("gave up after %v", timeout))
	defer cancel()
	results := Run(limited, root, slices.Concat(sources, Readers(sources, nil)))
	features, readings := Merge(results)
	// A reader that failed shows as a gap.
	if results = results[:len(sources)]; !slices.ContainsFunc(results, func(r Result) bool { return r.Err == nil }) {
		return Outcome{}, fmt.Errorf("source %s: %w", results[0].Source, results[0].Err)
	}
	report := check.Run(check.Input{Features: features, Readings: readings, Spec: wanted})
	findings, ignored := check.Silence(report.Findings(), cfg.Check.Ignore)
	check.SetHealth(features, findings)
	return Outcome{
		Spec:    Describe(features, findings, wanted != nil),
		Gaps:    report.Gaps,
		Ignored: check.Published(ignored),
		Notes:   append(failures(results), Notes(results)...),
	}, nil
}

// failures has one line for each cause, as several sources may share it.
func failures(results []Result) []string {
	byCause := map[string][]string{}
	for _, result := range results {
		if result.Err != nil {
			byCause[result.Err.Error()] = append(byCause[result.Err.Error()], result.Source)
		}
	}
	var lines []string
	for _, cause := range slices.Sorted(maps.Keys(byCause)) {
		if names := byCause[cause]; len(names) == 1 {
			lines = append(lines, fmt.Sprintf("source %s failed, so its features are missing: %s", names[0], cause))
		} else {
			lines = append(lines, fmt.Sprintf("sources %s failed, so their features are missing: %s", strings.Join(names, ", "), cause))
		}
	}
	return lines
}
