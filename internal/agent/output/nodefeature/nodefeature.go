// Package nodefeature is the output that keeps the node's NodeFeature.
package nodefeature

import (
	"context"

	"github.com/nodeslice/nodeslice/internal/agent"
	"github.com/nodeslice/nodeslice/internal/agent/input/nodewatch"
	"github.com/nodeslice/nodeslice/internal/agent/output/objects"
	"github.com/nodeslice/nodeslice/internal/cluster/publish"
)

// Output keeps the NodeFeature.
type Output struct {
	watches   *nodewatch.Watches
	writer    *objects.Writer
	namespace string
}

// New returns the output.
func New(core agent.Services, watches *nodewatch.Watches, target objects.Target) *Output {
	return &Output{watches, objects.NewWriter(core, target, publish.NodeFeature), target.Namespace}
}

// Sync implements agent.Output.
func (o *Output) Sync(ctx context.Context, snapshot *agent.Snapshot) error {
	view, err := o.watches.Feature()
	if err != nil {
		o.writer.Forget()
		return err
	}
	if err := view.Stored.CheckNamespace(o.namespace); err != nil {
		return agent.Blocked(err)
	}
	if snapshot.Incomplete || snapshot.ExtraPending {
		return agent.ErrPending
	}
	return o.writer.Write(ctx, snapshot, view, nil)
}
