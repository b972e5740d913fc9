package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/agent/plugin"
	"github.com/nodeslice/nodeslice/internal/agent/yield"
	"github.com/nodeslice/nodeslice/internal/machine/featuresd"
)

type outcome int

const (
	done    outcome = iota
	waiting         // for the first probe or the first answer to a watch
	failed          // and worth another try soon
)

// reconcile brings everything in line with the last probe. It is given an
// observation if that probe is new.
func (a *Agent) reconcile(ctx context.Context, o *observation, now time.Time) outcome {
	if o != nil {
		if !a.leading {
			// The other agent's view counts. If it cannot be read, that one says so.
			a.state, _ = a.store.Load()
		}
		a.absorb(*o, now)
	}
	if a.probed.Instances == nil {
		return waiting
	}
	a.metrics.reconciles.Inc()
	a.view = a.cluster.view()

	spec := a.describe(now)
	// This can take requests, so not at every change in the cluster.
	if a.leading && !a.view.pending() && (o != nil || a.holders == nil) {
		dropped, err := a.dropVanished(ctx, now)
		if a.status.prefer("claims", err); dropped {
			spec = a.describe(now)
		}
	}
	a.updateYields(spec.Features, now)
	a.plugin.SetDevices(a.pluginDevices())
	a.metrics.describe(a.state)

	result := done
	attempt := func(part string, err error) {
		// Being told to stop is no failure.
		if ctx.Err() == nil {
			a.status.require(part, err)
		}
		if err != nil {
			result = failed
		}
	}
	if a.leading {
		// First, so that a crash cannot forget what has been published.
		a.status.prefer("state", a.store.Save(a.state))
		if a.opts.FeaturesDir != "" {
			attempt("features.d", a.writeFeatureFile(spec, now))
		}
	}
	if a.view.pending() {
		return waiting
	}
	if a.cluster != nil {
		a.reconcileCluster(ctx, spec, attempt)
	}
	return result
}

// describe returns the spec, and updates the devices that follow from it.
func (a *Agent) describe(now time.Time) nfd.NodeFeatureSpec {
	spec := a.assemble(now)
	a.devices = a.translator.Devices(spec.Features)
	return spec
}

func (a *Agent) reconcileCluster(ctx context.Context, spec nfd.NodeFeatureSpec, attempt func(part string, err error)) {
	v := a.view
	if attempt("node", v.nodeErr); v.nodeErr != nil {
		// The server may come back with other feature gates.
		a.feature.publisher, a.slices.publisher = nil, nil
		return
	}
	switch {
	case a.cluster.slices == nil:
	case errors.Is(v.slicesErr, errNoDRA) && a.cluster.feature != nil:
		a.slices.publisher = nil
		a.status.prefer(a.slices.kind, fmt.Errorf("%w; only the NodeFeature is published", v.slicesErr))
	case v.slicesErr != nil:
		a.slices.publisher = nil
		attempt(a.slices.kind, v.slicesErr)
	default:
		attempt("kubelet plugin", a.servePlugin(ctx, v.node))
		attempt(a.slices.kind, a.publish(ctx, &a.slices, content{v.node.uid, spec, a.offer()}))
	}
	switch {
	case a.cluster.feature == nil:
	case v.featureErr != nil:
		a.feature.publisher = nil
		attempt(a.feature.kind, v.featureErr)
	default:
		attempt(a.feature.kind, a.publish(ctx, &a.feature, content{owner: v.node.uid, spec: spec}))
	}
	if len(a.events) > 0 {
		a.status.prefer("events", a.sendEvents(ctx, v.node.uid))
	}
}

func (a *Agent) updateYields(features nfd.Features, now time.Time) {
	others := a.view.slices
	if others == nil || a.view.slicesErr != nil {
		a.state.Yields.Restart() // what cannot be seen has not gone
		return
	}
	cfg := a.opts.Config.Agent.Yield
	causes := yield.OfKernelDrivers(features, cfg.KernelDrivers)
	for _, name := range slices.Sorted(maps.Keys(others)) {
		maps.Copy(causes, others[name].causes)
	}
	// Another driver may list hundreds of VFs, which are none of our business.
	ours := map[string]bool{}
	for _, d := range a.devices {
		ours[d.Hardware().PCIFunction()] = d.Hardware().PCIFunction() != ""
	}
	maps.DeleteFunc(causes, func(address, _ string) bool {
		_, yielded := a.state.Yields[address]
		return !ours[address] && !yielded
	})

	yielded, released := a.state.Yields.Update(causes, now, cfg.Remember.Duration)
	for _, address := range yielded {
		a.announce(normal, "DeviceYielded", "Device %s is left to the %s", address, causes[address])
	}
	for _, address := range released {
		a.announce(normal, "DeviceReclaimed", "Device %s is no longer left to another driver", address)
	}
}

func (a *Agent) pluginDevices() []plugin.Device {
	devices := make([]plugin.Device, len(a.devices))
	for i, d := range a.devices {
		r := a.state.Devices[d.Hardware().HealthKey()]
		devices[i] = plugin.Device{
			Name: d.Name, Kind: d.Kind, Feature: d.Feature, Elements: d.Elements,
			Missing:   r != nil && r.Left(),
			Stale:     a.stale(d.Feature) || r != nil && !r.MissingSince.IsZero(),
			YieldedTo: a.state.Yields[d.Hardware().PCIFunction()].To,
		}
	}
	return devices
}

func (a *Agent) writeFeatureFile(spec nfd.NodeFeatureSpec, now time.Time) error {
	content := featuresd.Render(spec)
	a.status.prefer("features.d size", content.Incomplete())
	if featuresd.Fresh(a.opts.FeaturesDir, content, now, a.opts.FeaturesExpiry) {
		return nil
	}
	if err := featuresd.Write(a.opts.FeaturesDir, content, now, a.opts.FeaturesExpiry); err != nil {
		return err
	}
	featuresd.Remind(a.opts.FeaturesDir)
	a.metrics.writes.WithLabelValues("features.d", "updated").Inc()
	a.log.Debug("Wrote the feature file", "dir", a.opts.FeaturesDir)
	return nil
}

// nextDeadline fires when something can change by time alone, or never.
func (a *Agent) nextDeadline() <-chan time.Time {
	if a.probed.Instances == nil {
		return nil
	}
	cfg := a.opts.Config.Agent
	times := slices.Concat(a.state.Devices.Deadlines(cfg), a.state.Yields.Deadlines(cfg.Yield.Remember.Duration), a.sourceDeadlines())
	if a.opts.FeaturesDir != "" && a.opts.FeaturesExpiry > 0 {
		// The file is renewed at half its life, however long the interval.
		times = append(times, a.probedAt.Add(a.opts.FeaturesExpiry/4))
	}
	if times = slices.DeleteFunc(times, func(t time.Time) bool { return !t.After(a.probedAt) }); len(times) == 0 {
		return nil
	}
	return time.After(time.Until(slices.MinFunc(times, time.Time.Compare)))
}
