// Package imports is the input that turns other DRA drivers' devices on this node
// into the features dra.<driver>, so that NFD's rules can label by them.
package imports

import (
	"context"
	"errors"
	"fmt"
	"time"

	resourcev1 "k8s.io/api/resource/v1"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/agent"
	"github.com/nodeslice/nodeslice/internal/agent/input/nodewatch"
	"github.com/nodeslice/nodeslice/internal/translate"
)

const part = "agent.importDrivers"

// Input imports the drivers of agent.importDrivers. Only the core's loop calls it.
type Input struct {
	core    agent.Services
	watches *nodewatch.Watches
	// pools is nil until the published NodeFeature has been read.
	pools pools
	// expiry asks for a snapshot when the next pool is to be forgotten.
	expiry *time.Timer
}

// New returns the input.
func New(core agent.Services, watches *nodewatch.Watches) *Input {
	expiry := time.AfterFunc(time.Hour, core.Refresh)
	expiry.Stop()
	return &Input{core: core, watches: watches, expiry: expiry}
}

// Start implements agent.Input.
func (*Input) Start(context.Context) {}

// Contribute implements agent.Input.
func (in *Input) Contribute(facts *agent.Facts) {
	cfg := in.core.Config.Agent
	if in.pools == nil {
		// The NodeFeature is the memory across restarts. Unlike the state directory, it
		// is there for as long as the labels that rest on it.
		published, err := in.watches.PublishedFeatures()
		if err != nil {
			facts.ExtraPending = true
			return
		}
		in.pools = restore(published, cfg.ImportDrivers)
	}

	now := time.Now()
	current, err := in.watches.OtherPools()
	if err == nil || errors.Is(err, nodewatch.ErrNoDRA) {
		in.pools.update(completePools(current, cfg.Imports), now, cfg.Yield.Remember.Duration)
	} else {
		in.pools.restart()
	}
	if next, ok := in.pools.nextExpiry(cfg.Yield.Remember.Duration); ok {
		in.expiry.Reset(next.Sub(now))
	}

	tooLarge := in.pools.addTo(facts.Extra)
	if !errors.Is(err, agent.ErrPending) {
		if err != nil {
			err = fmt.Errorf("other drivers' slices cannot be read: %w", err)
		}
		in.core.Status.ReportWarning(part, errors.Join(err, tooLarge))
	}
}

// completePools returns the complete pools of the drivers that are imported. Like the
// scheduler, it takes a pool with too many slices for incomplete too.
func completePools(all [][]resourcev1.ResourceSlice, imports func(driver string) bool) map[poolID][]nfd.InstanceFeature {
	complete := map[poolID][]nfd.InstanceFeature{}
	for _, pool := range all {
		if head := pool[0].Spec; imports(head.Driver) && int64(len(pool)) == head.Pool.ResourceSliceCount {
			id := poolID{translate.ForeignFeature(head.Driver), head.Pool.Name}
			complete[id] = append(complete[id], translate.ForeignInstances(pool)...)
		}
	}
	return complete
}
