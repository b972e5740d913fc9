package shell

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/host/sysfs"
	"github.com/nodeslice/nodeslice/internal/input/inventory"
	"github.com/nodeslice/nodeslice/internal/machine/probe"
)

// probeTimeout ends the wait for a driver that is stuck. Waking a GPU can take seconds.
const probeTimeout = 20 * time.Second

// ProbeSpec probes a directory, an archive or, for "", the live machine.
func (a *App) ProbeSpec(ctx context.Context, root string) (nfd.NodeFeatureSpec, error) {
	machine, err := sysfs.Open(root)
	if err != nil {
		return nfd.NodeFeatureSpec{}, err
	}
	return a.ProbeMachine(ctx, machine)
}

// ProbeMachine names the sources that failed, and itself fails only if all did.
func (a *App) ProbeMachine(ctx context.Context, machine *sysfs.Root) (nfd.NodeFeatureSpec, error) {
	sources, err := probe.Sources(a.Config.Probe)
	if err != nil {
		return nfd.NodeFeatureSpec{}, err
	}
	limited, cancel := context.WithTimeoutCause(ctx, probeTimeout, fmt.Errorf("gave up after %v", probeTimeout))
	defer cancel()
	results := probe.Run(limited, machine, sources)
	if !slices.ContainsFunc(results, func(r probe.Result) bool { return r.Err == nil }) {
		return nfd.NodeFeatureSpec{}, fmt.Errorf("source %s: %w", results[0].Source, results[0].Err)
	}
	a.noteFailures(results)
	a.Notes(probe.Notes(results))
	return probe.Assemble(results), nil
}

// noteFailures writes one line for each cause, as several sources may share it.
func (a *App) noteFailures(results []probe.Result) {
	byCause := map[string][]string{}
	for _, result := range results {
		if result.Err != nil {
			byCause[result.Err.Error()] = append(byCause[result.Err.Error()], result.Source)
		}
	}
	for _, cause := range slices.Sorted(maps.Keys(byCause)) {
		if names := byCause[cause]; len(names) == 1 {
			a.Notef("source %s failed, so its features are missing: %s", names[0], cause)
		} else {
			a.Notef("sources %s failed, so their features are missing: %s", strings.Join(names, ", "), cause)
		}
	}
}

// loadMachine adds the NodeFeature of the machine at --root.
func (a *App) loadMachine(ctx context.Context, inv *inventory.Inventory, in InputFlags) error {
	node, err := NodeName(in.Node)
	if err != nil {
		return err
	}
	spec, err := a.ProbeSpec(ctx, in.Root)
	if err != nil {
		return err
	}
	return inv.AddFeature(node, inventory.NodeFeature(node, Namespace(in.Namespace), spec))
}
