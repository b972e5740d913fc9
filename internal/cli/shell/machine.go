package shell

import (
	"context"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/host/sysfs"
	"github.com/nodeslice/nodeslice/internal/input/inventory"
	"github.com/nodeslice/nodeslice/internal/machine/probe"
)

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
	outcome, err := probe.Machine(ctx, machine, a.Config)
	a.Notes(outcome.Notes)
	return outcome.Spec, err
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
