// Package taints is the output that taints other DRA drivers' devices, with
// DeviceTaintRules, for as long as their PCI functions have failed.
package taints

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync/atomic"

	"golang.org/x/time/rate"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/nodeslice/nodeslice/internal/agent"
	"github.com/nodeslice/nodeslice/internal/agent/input/nodewatch"
	"github.com/nodeslice/nodeslice/internal/agent/output/objects"
	"github.com/nodeslice/nodeslice/internal/cluster/kube"
	"github.com/nodeslice/nodeslice/internal/cluster/publish"
	"github.com/nodeslice/nodeslice/internal/cluster/taintrule"
	"github.com/nodeslice/nodeslice/internal/cluster/watch"
)

const part = "agent.taintOtherDrivers"

// Output keeps the node's rules. It is also an input, whose only job is to watch them.
// The rules are all the memory that it needs, so a restart changes nothing.
type Output struct {
	core    agent.Services
	watches *nodewatch.Watches
	target  objects.Target
	// pace limits a fight with another program that keeps undoing our writes.
	pace *rate.Limiter

	api   atomic.Pointer[taintrule.API]
	rules *watch.Set[taintrule.Rule]

	// written is what the last Sync brought about, and revision is the watch's before that.
	written  map[string]taintrule.Rule
	revision uint64
}

// New returns the output.
func New(core agent.Services, watches *nodewatch.Watches, target objects.Target) *Output {
	return &Output{core: core, watches: watches, target: target, pace: rate.NewLimiter(4, 20)}
}

// Start implements agent.Input.
func (o *Output) Start(ctx context.Context) {
	o.rules = watch.Start(ctx, o.findRules, digestRule, o.core.Refresh)
}

// Contribute implements agent.Input.
func (*Output) Contribute(*agent.Facts) {}

func (o *Output) findRules(ctx context.Context) (watch.Target, error) {
	api, err := taintrule.Find(ctx, o.target.Client)
	if errors.Is(err, taintrule.ErrNotServed) {
		return watch.Target{}, fmt.Errorf("%w: %w", watch.ErrAbsent, err)
	} else if err != nil {
		return watch.Target{}, err
	}
	if first := o.api.Swap(api) == nil; first && api.Caveat() != "" {
		o.core.Log.Info(api.Caveat())
	}
	return watch.Target{Resource: o.target.Client.Dynamic.Resource(api.Resource), Labels: taintrule.Selector(o.core.Node)}, nil
}

func digestRule(u *unstructured.Unstructured) (rule taintrule.Rule) {
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &rule) // the server has validated it
	rule.ManagedFields, rule.ResourceVersion = nil, ""
	return rule
}

// Sync implements agent.Output.
func (o *Output) Sync(ctx context.Context, snapshot *agent.Snapshot) error {
	revision := o.rules.Revision()
	all, rulesErr := o.rules.Get()
	if errors.Is(rulesErr, watch.ErrAbsent) {
		o.core.Status.ReportWarning(part, taintrule.ErrNotServed)
		return nil
	}
	node, nodeErr := o.watches.Node()
	pools, poolsErr := o.watches.OtherPools()
	if err := cmp.Or(nodewatch.ForOutput(rulesErr), nodeErr, poolsErr); err != nil {
		return err
	}
	if snapshot.Incomplete {
		return agent.ErrPending
	}

	p := planner{node: o.core.Node, key: o.target.Translator.UnhealthyTaint(), failures: snapshot.Failures}
	stored := p.own(all)
	wanted, outOfReach := p.plan(pools, stored)
	o.core.Status.ReportWarning(part, outOfReach)
	// The watch may not show our last writes yet, or an admission policy may have changed them.
	if !snapshot.Leading || revision == o.revision && reflect.DeepEqual(wanted, o.written) {
		return nil
	}
	o.written = nil
	owner := metav1.OwnerReference{APIVersion: "v1", Kind: "Node", Name: o.core.Node, UID: node.UID}
	if err := o.write(ctx, owner, stored, wanted); err != nil {
		o.core.Metrics.CountPublishError(taintrule.Kind)
		return err
	}
	o.written, o.revision = wanted, revision
	return nil
}

// write makes the stored rules the wanted ones. One that is refused holds up no other.
func (o *Output) write(ctx context.Context, owner metav1.OwnerReference, stored, wanted map[string]taintrule.Rule) (firstErr error) {
	api, w := o.api.Load(), kube.Write{FieldManager: o.target.FieldManager, Force: true}
	var changes []change
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		rule := wanted[name]
		rule.OwnerReferences = []metav1.OwnerReference{owner}
		if old, ok := stored[name]; !ok {
			changes = append(changes, change{rule, publish.Created, api.Apply})
		} else if !old.Satisfies(rule) || !slices.Contains(old.OwnerReferences, owner) {
			changes = append(changes, change{rule, publish.Updated, api.Apply})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		if _, ok := wanted[name]; !ok {
			changes = append(changes, change{stored[name], publish.Deleted, api.Delete})
		}
	}
	if len(changes) > 0 {
		if err := o.pace.Wait(ctx); err != nil {
			return err
		}
	}
	for _, c := range changes {
		if err := c.send(ctx, w, c.rule); err != nil {
			firstErr = cmp.Or(firstErr, err)
			continue
		}
		o.core.Metrics.CountWrite(taintrule.Kind, string(c.action))
		o.core.Log.Info("Published", "kind", taintrule.Kind, "name", c.rule.Name, "action", c.action, "device", c.rule.Device().String())
	}
	return firstErr
}

// change is one request.
type change struct {
	rule   taintrule.Rule
	action publish.Action
	send   func(context.Context, kube.Write, taintrule.Rule) error
}
