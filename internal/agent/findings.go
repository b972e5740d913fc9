package agent

import (
	"slices"
	"time"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/agent/health"
	"github.com/nodeslice/nodeslice/internal/machine/check"
	"github.com/nodeslice/nodeslice/internal/machine/probe"
	"github.com/nodeslice/nodeslice/internal/schema"
)

// track hands the last probe to the health tracker, and announces what changes.
func (a *Agent) track(facts Facts, now time.Time) {
	a.look.Features, a.look.Borrowed = a.probed, nil
	if a.needsPublishedFeatures(now) {
		a.borrow(facts.Published)
	}
	before := a.findings()
	for _, change := range a.state.Update(a.look, a.opts.Config) {
		a.announceHealth(change)
	}
	a.announceFindings(before, a.findings())
	a.prober.suspects.Store(new(a.state.Suspects()))

	_, ignored := check.Silence(a.state.Findings(), a.opts.Config.Check.Ignore)
	silenced := check.Published(ignored)
	for _, f := range silenced {
		if !slices.Contains(a.state.Silenced, f) {
			a.log.Info("check.ignore silences a finding", "check", f.Check, "device", f.Device, "message", f.Message)
		}
	}
	a.state.Silenced = silenced
}

// borrow adds to the look what only the published NodeFeature still has.
func (a *Agent) borrow(published nfd.Features) {
	a.look.Features = *nfd.NewFeatures()
	addMissing(a.look.Features, a.probed)
	addMissing(a.look.Features, health.StillThere(published, a.look.Bus))
	// These two say how the machine was then.
	delete(a.look.Features.Instances, schema.FindingFeature)
	delete(a.look.Features.Attributes, schema.Summary)
	for name := range a.look.Features.Instances {
		if !hasFeature(a.probed, name) {
			a.look.Borrowed = append(a.look.Borrowed, name)
		}
	}
	slices.Sort(a.look.Borrowed)
}

// findings returns those that count, and that check.ignore does not silence.
func (a *Agent) findings() []check.Finding {
	findings, _ := check.Silence(a.state.Findings(), a.opts.Config.Check.Ignore)
	return findings
}

// assemble returns what is to be published.
func (a *Agent) assemble(facts Facts) nfd.NodeFeatureSpec {
	features, _ := probe.Merge([]probe.Result{{Features: a.state.Devices.Apply(a.look.Features)}, {Features: facts.Extra}})
	return probe.Describe(features, a.findings(), a.state.Counted || a.opts.Spec != nil)
}
