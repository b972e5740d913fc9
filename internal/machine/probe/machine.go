package probe

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/host/sysfs"
	"github.com/nodeslice/nodeslice/internal/input/config"
	"github.com/nodeslice/nodeslice/internal/machine/check"
	"github.com/nodeslice/nodeslice/internal/machine/words"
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
	// Uplinks is what a spec needs beyond the features.
	Uplinks check.Uplinks
	// Ignored is what check.ignore has silenced.
	Ignored []schema.Finding
	// Notes tell the user which sources failed, and what was out of reach.
	Notes []string
}

// Prober looks at any number of machines in one way.
type Prober struct {
	sources []source.Source
	nvidia  []source.Source
	spec    *check.Spec
	ignore  []config.Ignore
}

// New returns the Prober that a configuration asks for.
func New(cfg config.Config) (*Prober, error) {
	sources, err := Sources(cfg.Probe)
	if err != nil {
		return nil, err
	}
	spec, err := check.LoadSpec(cfg.Check.Spec)
	return &Prober{sources, nvidiaSources(cfg.Probe), spec, cfg.Check.Ignore}, err
}

// Machine is New and Look.
func Machine(ctx context.Context, root *source.Root, cfg config.Config) (Outcome, error) {
	p, err := New(cfg)
	if err != nil {
		return Outcome{}, err
	}
	return p.Look(ctx, root)
}

// Look probes and checks a machine once. It fails only if every source did.
func (p *Prober) Look(ctx context.Context, root *source.Root) (Outcome, error) {
	limited, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("gave up after %v", timeout))
	defer cancel()
	results := Run(limited, root, slices.Concat(p.sources, p.nvidia, Readers(p.sources, nil)))
	notes := Notes(results[:len(p.sources)+len(p.nvidia)])
	features, readings := Merge(results)
	// A reader that failed shows as a gap.
	if results = results[:len(p.sources)]; !slices.ContainsFunc(results, func(r Result) bool { return r.Err == nil }) {
		return Outcome{}, fmt.Errorf("source %s: %w", results[0].Source, results[0].Err)
	}
	report := check.Run(check.Input{Features: features, Readings: readings, Spec: p.spec})
	findings, ignored := check.Silence(report.Findings(), p.ignore)
	check.SetHealth(features, findings)
	spec := Describe(features, findings, p.spec != nil)
	if tool := root.Export(); tool == sysfs.Hwloc || tool == sysfs.Ghw {
		delete(spec.Features.Attributes[schema.Summary].Elements, "sriov_vfs") // they do not tell
	}
	return Outcome{
		Spec:    spec,
		Gaps:    report.Gaps,
		Uplinks: report.Uplinks,
		Ignored: check.Published(ignored),
		Notes:   append(failures(results), notes...),
	}, nil
}

// Recheck checks a saved NodeFeature. Its findings stand, and those are added that
// need no readings.
func (p *Prober) Recheck(saved nfd.NodeFeatureSpec) Outcome {
	report := check.Run(check.Input{Features: saved.Features, Spec: p.spec})
	findings, ignored := check.Silence(append(check.Saved(saved.Features), report.Findings()...), p.ignore)
	outcome := Outcome{Spec: saved, Ignored: check.Published(ignored), Gaps: check.SavedGaps(saved.Features, report.Gaps)}
	outcome.Spec.Features.Instances = map[string]nfd.InstanceFeatureSet{}
	maps.Copy(outcome.Spec.Features.Instances, saved.Features.Instances)
	outcome.Spec.Features.Instances[schema.FindingFeature] = schema.FindingInstances(check.Published(findings))
	return outcome
}

// failures has one line for each cause, as several sources may share it.
func failures(results []Result) []string {
	byCause := map[string][]string{}
	var lacking sysfs.NotExportedError
	var kinds []string
	for _, result := range results {
		if errors.As(result.Err, &lacking) {
			kinds = append(kinds, lacking.What)
		} else if result.Err != nil {
			byCause[result.Err.Error()] = append(byCause[result.Err.Error()], result.Source)
		}
	}
	var lines []string
	if kinds = slices.Compact(slices.Sorted(slices.Values(kinds))); len(kinds) > 0 { // that is no failure
		lacking.What = words.Or(kinds)
		lines = append(lines, lacking.Error()+", so those features are left out")
	}
	for _, cause := range slices.Sorted(maps.Keys(byCause)) {
		if names := byCause[cause]; len(names) == 1 {
			lines = append(lines, fmt.Sprintf("source %s failed, so its features are missing: %s", names[0], cause))
		} else {
			lines = append(lines, fmt.Sprintf("sources %s failed, so their features are missing: %s", strings.Join(names, ", "), cause))
		}
	}
	return lines
}
