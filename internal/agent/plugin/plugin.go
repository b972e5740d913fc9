// Package plugin is the kubelet's DRA plugin: it prepares the claims that hold
// nodeslice's devices, and reports the devices' health.
//
// It keeps nothing between calls but each claim's CDI file, so any agent on the
// node can answer any call, after a restart or during a rolling update.
package plugin

import (
	"context"
	"fmt"
	"slices"
	"sync"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/dynamic-resource-allocation/kubeletplugin"
	"k8s.io/klog/v2"

	"github.com/nodeslice/nodeslice/internal/input/config"
	"github.com/nodeslice/nodeslice/internal/schema"
)

// Device is what the plugin needs to know of one of the node's devices.
type Device struct {
	Name, Kind, Feature string
	Elements            map[string]string
	// Missing is set as soon as the device has left the machine.
	Missing bool
	// Stale is set while Elements come from an earlier probe.
	Stale bool
	// YieldedTo names the driver that the device is left to, if any.
	YieldedTo string
}

// Options configure a Plugin.
type Options struct {
	Driver, Node string
	Claims       config.Claims
	// CDIDir is a directory in which the container runtime looks for CDI files.
	CDIDir string
	// Answered is told the outcome of preparing each claim.
	Answered func(err error)
}

// Plugin answers the kubelet.
type Plugin struct {
	opts Options

	mu      sync.Mutex
	devices map[string]Device // replaced, never changed
	updated chan struct{}     // closed when devices is replaced
}

// New returns a plugin that knows no devices yet.
func New(opts Options) *Plugin {
	return &Plugin{opts: opts, updated: make(chan struct{})}
}

// SetDevices tells the plugin which devices the node has now.
func (p *Plugin) SetDevices(devices []Device) {
	byName := make(map[string]Device, len(devices))
	for _, d := range devices {
		byName[d.Name] = d
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.devices = byName
	close(p.updated)
	p.updated = make(chan struct{})
}

func (p *Plugin) snapshot() (map[string]Device, <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.devices, p.updated
}

// PrepareResourceClaims implements kubeletplugin.DRAPlugin.
func (p *Plugin) PrepareResourceClaims(ctx context.Context, claims []*resourcev1.ResourceClaim) (map[types.UID]kubeletplugin.PrepareResult, error) {
	results := make(map[types.UID]kubeletplugin.PrepareResult, len(claims))
	for _, claim := range claims {
		devices, err := p.prepare(claim)
		if err != nil {
			klog.FromContext(ctx).Error(err, "Refused a claim", "claim", klog.KObj(claim).String())
		} else {
			klog.FromContext(ctx).Info("Prepared a claim", "claim", klog.KObj(claim).String(), "devices", len(devices))
		}
		p.opts.Answered(err)
		results[claim.UID] = kubeletplugin.PrepareResult{Devices: devices, Err: err}
	}
	return results, nil
}

// prepare writes the claim's CDI file every time: a reboot empties the CDI
// directory and can renumber device nodes.
func (p *Plugin) prepare(claim *resourcev1.ResourceClaim) ([]kubeletplugin.Device, error) {
	known, _ := p.snapshot()
	spec := newSpec(p.opts.Driver, claim.UID)
	var prepared []kubeletplugin.Device
	for _, result := range claim.Status.Allocation.Devices.Results {
		if result.Driver != p.opts.Driver {
			continue
		}
		device, err := p.usable(known, result)
		if err != nil {
			return nil, err
		}
		answer := kubeletplugin.Device{Requests: []string{result.Request}, PoolName: result.Pool, DeviceName: result.Device, ShareID: result.ShareID}
		if slices.Contains(p.opts.Claims.DeviceAccess, device.Kind) {
			id, err := spec.add(device)
			if err != nil {
				return nil, err
			}
			answer.CDIDeviceIDs = []string{id}
		}
		prepared = append(prepared, answer)
	}
	if err := spec.write(p.opts.CDIDir); err != nil {
		return nil, err
	}
	return prepared, nil
}

// usable returns the allocated device, or why the pod cannot have it. A failed
// device is usable: the claim got it by tolerating the taint.
func (p *Plugin) usable(known map[string]Device, result resourcev1.DeviceRequestAllocationResult) (Device, error) {
	device, ok := known[result.Device]
	switch {
	case result.Pool != p.opts.Node:
		return device, fmt.Errorf("device %s belongs to pool %s, but this is node %s", result.Device, result.Pool, p.opts.Node)
	case !ok || device.Missing:
		return device, fmt.Errorf("device %s is no longer on node %s: it was removed or fell off the bus after it was allocated", result.Device, p.opts.Node)
	case !slices.Contains(p.opts.Claims.Kinds, device.Kind):
		if !slices.Contains(schema.Kinds(), device.Kind) {
			return device, fmt.Errorf("device %s only describes the feature %s and cannot be claimed", device.Name, device.Feature)
		}
		return device, fmt.Errorf("device %s is of kind %s, which is not enabled for claims: add it to claims.kinds in nodeslice's configuration", device.Name, device.Kind)
	case device.YieldedTo != "":
		return device, fmt.Errorf("device %s is left to the %s, which may have handed it out", device.Name, device.YieldedTo)
	}
	return device, nil
}

// UnprepareResourceClaims implements kubeletplugin.DRAPlugin.
func (p *Plugin) UnprepareResourceClaims(_ context.Context, claims []kubeletplugin.NamespacedObject) (map[types.UID]error, error) {
	results := make(map[types.UID]error, len(claims))
	for _, claim := range claims {
		results[claim.UID] = newSpec(p.opts.Driver, claim.UID).remove(p.opts.CDIDir)
	}
	return results, nil
}
