// Package featurefile is the output that keeps a feature file for nfd-worker.
package featurefile

import (
	"context"
	"time"

	"github.com/nodeslice/nodeslice/internal/agent"
	"github.com/nodeslice/nodeslice/internal/machine/featuresd"
)

// Name is the output's name.
const Name = "features.d"

// Output keeps the file in one directory.
type Output struct {
	core    agent.Services
	dir     string
	expiry  time.Duration
	renewal *time.Timer
}

// New returns the output. With an expiry of zero, the file holds for ever.
func New(core agent.Services, dir string, expiry time.Duration) *Output {
	return &Output{core: core, dir: dir, expiry: expiry}
}

// Sync implements agent.Output.
func (o *Output) Sync(_ context.Context, snapshot *agent.Snapshot) error {
	if !snapshot.Leading {
		return nil
	}
	if o.expiry > 0 {
		// The file is renewed once half its life is over. Looking after each quarter
		// meets that in time, however long the interval between probes.
		o.Stop()
		o.renewal = time.AfterFunc(o.expiry/4, o.core.Refresh)
	}
	content, now := featuresd.Render(snapshot.Spec), time.Now()
	o.core.Status.ReportWarning(Name+" size", content.Incomplete())
	if featuresd.Fresh(o.dir, content, now, o.expiry) {
		return nil
	}
	if err := featuresd.Write(o.dir, content, now, o.expiry); err != nil {
		return err
	}
	featuresd.Remind(o.dir)
	o.core.Metrics.CountWrite(Name, "updated")
	o.core.Log.Debug("Wrote the feature file", "dir", o.dir)
	return nil
}

// Stop cancels the next renewal.
func (o *Output) Stop() {
	if o.renewal != nil {
		o.renewal.Stop()
	}
}
