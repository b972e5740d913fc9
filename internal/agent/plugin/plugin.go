// Package plugin is the kubelet's DRA plugin: it prepares the claims that hold
// nodeslice's devices, and reports the devices' health.
//
// What it knows of a prepared claim is in two files: a record of the devices that
// the claim holds, and a CDI file. So any agent on the node can answer any call,
// after a restart or during a rolling update.
package plugin

import (
	"sync"

	"github.com/nodeslice/nodeslice/internal/host/sysfs"
	"github.com/nodeslice/nodeslice/internal/input/config"
	"github.com/nodeslice/nodeslice/internal/translate"
)

// Device is one of the node's devices, with what the agent knows of its state.
type Device struct {
	translate.Device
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
	// Machine tells the boot's id, and the groups of device nodes.
	Machine *sysfs.Root
	// Answered is told the outcome of preparing each claim.
	Answered func(err error)
}

// Plugin knows the node's devices. Its Server answers the kubelet.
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
