package agent

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/cluster/kube"
	"github.com/nodeslice/nodeslice/internal/cluster/publish"
	"github.com/nodeslice/nodeslice/internal/translate"
)

const (
	publishTimeout = 30 * time.Second
	// stopGrace lets a pool's update finish when the agent is told to stop. Half of
	// one would keep the scheduler from all of the node's devices.
	stopGrace = 5 * time.Second
)

// output is one of the two kinds. Each has its own publisher, so that a fault in
// one does not hold up the other.
type output struct {
	kind      string
	publisher *publish.Publisher // nil until needed, and after a failure
	published content
	versions  map[string]string // the objects' resource versions after that, by name
	notes     []string
}

// content is all that a kind's objects are made from.
type content struct {
	owner   types.UID
	spec    nfd.NodeFeatureSpec
	devices []translate.Device
}

// publish sends nothing unless the content has changed, or someone else has
// changed the server's objects.
func (a *Agent) publish(stopping context.Context, out *output, c content) (err error) {
	asLeft := maps.Equal(a.view.versions[out.kind], out.versions)
	if untouched := asLeft || !a.view.touched[out.kind]; untouched && out.publisher != nil && reflect.DeepEqual(c, out.published) {
		return nil
	}
	defer func() {
		if err != nil {
			a.metrics.publishErrors.WithLabelValues(out.kind).Inc()
			out.publisher = nil
		}
	}()
	// A writer that keeps undoing our writes must not get the two of us racing.
	if err := a.pace.Wait(stopping); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(stopping), publishTimeout)
	defer cancel()
	defer context.AfterFunc(stopping, func() { time.AfterFunc(stopGrace, cancel) })()

	if out.publisher == nil {
		// A standby only rehearses, so that it is ready only if it could take over.
		write := kube.Write{FieldManager: a.opts.FieldManager, Force: true, DryRun: !a.leading}
		out.publisher = publish.Unchecked(a.cluster.client, a.translator, publish.Options{Write: write, Namespace: a.opts.Namespace})
		// Its watch shows that the server has the kind.
		if out.publisher.Features = out.kind == publish.NodeFeature; !out.publisher.Features {
			out.publisher.SliceVersion = *a.cluster.sliceVersion.Load()
		}
	}
	// The watch stands in for a read, unless it may be behind our own last write. If it
	// is behind another's, its next news brings us back here.
	if out.publisher.Stored = nil; asLeft || out.versions == nil {
		out.publisher.Stored = &a.view.stored
	}
	out.publisher.NodeUID, out.versions = c.owner, map[string]string{}
	report, err := out.publisher.Publish(ctx, a.opts.Node, c.spec, c.devices)
	for _, change := range report.Changes {
		if change.Action != publish.Deleted {
			out.versions[change.Name] = change.ResourceVersion
		}
		if change.Action != publish.Unchanged && a.leading {
			a.metrics.writes.WithLabelValues(change.Kind, string(change.Action)).Inc()
			a.log.Info("Published", "kind", change.Kind, "name", change.Name, "action", change.Action)
		}
	}
	if err != nil {
		return err
	}
	for _, note := range report.Notes {
		if !slices.Contains(out.notes, note) {
			a.log.Warn(note, "kind", out.kind)
		}
	}
	out.published, out.notes = c, report.Notes
	return nil
}

// offer returns the devices that are not yielded, with what only the agent knows
// of their taints: since when, and whether they evict.
func (a *Agent) offer() []translate.Device {
	var offered []translate.Device
	for _, d := range a.devices {
		if _, yielded := a.state.Yields[d.Hardware().PCIFunction()]; yielded {
			continue
		}
		i := slices.IndexFunc(d.Taints, func(t resourcev1.DeviceTaint) bool { return t.Key == a.translator.UnhealthyTaint() })
		if r := a.state.Devices[d.Hardware().HealthKey()]; r != nil && i >= 0 {
			taint := d.Taints[i]
			taint.TimeAdded = new(metav1.NewTime(r.Since).Rfc3339Copy())
			d.Taints = slices.Clone(d.Taints)
			d.Taints[i] = taint
			if a.opts.Config.Agent.Health.Evicts(r.Status.Reason) {
				// It moves to the front, since the strongest taints come first.
				taint.Effect = resourcev1.DeviceTaintEffectNoExecute
				d.Taints = slices.Insert(slices.Delete(d.Taints, i, i+1), 0, taint)
			}
		}
		offered = append(offered, d)
	}
	return offered
}

// servePlugin starts the kubelet plugin if it is due and not running.
func (a *Agent) servePlugin(ctx context.Context, n node) error {
	select {
	case err := <-a.pluginBroke:
		a.stopPlugin()
		return err
	default:
	}
	podUID := a.opts.PodUID
	if n.kubeletBefore(33) {
		podUID = "" // it knows one socket for each driver
	}
	if a.server != nil || a.opts.KubeletDir == "" || (!a.leading && podUID == "") {
		return nil
	}
	// It outlives ctx, so that it is stopped before the lock is freed.
	server, err := a.plugin.Serve(context.WithoutCancel(ctx), a.cluster.client.Config, a.opts.KubeletDir, podUID, func(err error) {
		select {
		case a.pluginBroke <- err:
			signal(a.clusterChanged)
		default:
		}
	})
	if err != nil {
		return fmt.Errorf("%w (see --kubelet-dir)", err)
	}
	a.server = server
	a.log.Info("Serving the kubelet plugin", "driver", a.translator.Driver(), "kinds", a.opts.Config.Claims.Kinds)
	return nil
}

func (a *Agent) stopPlugin() {
	if a.server != nil {
		a.server.Stop()
		a.server = nil
	}
}
