package agent

import (
	"maps"
	"time"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/agent/yield"
)

// updateYields decides which devices are left to other drivers.
func (a *Agent) updateYields(features nfd.Features, otherDrivers *yield.Others, now time.Time) {
	if otherDrivers == nil {
		// A driver that cannot be seen may still be there, so no yield may run out.
		a.state.Yields.Restart()
		return
	}
	cfg := a.opts.Config.Agent.Yield
	causes := yield.OfKernelDrivers(features, cfg.KernelDrivers)
	var vfParents map[string]string
	if a.look.Bus != nil {
		vfParents = a.look.Bus.VFParents
	}
	maps.Copy(causes, otherDrivers.Causes(vfParents))
	if len(causes) > 0 {
		a.keepOfferedOrYielded(causes, features)
	}

	yielded, released := a.state.Yields.Update(causes, now, cfg.Remember.Duration)
	for _, address := range yielded {
		a.announce(normal, "DeviceYielded", "Device %s is left to the %s", address, causes[address])
	}
	for _, address := range released {
		a.announce(normal, "DeviceReclaimed", "Device %s is no longer left to another driver", address)
	}
}

// keepOfferedOrYielded drops the causes for functions that are not ours to yield.
// Another driver may list hundreds of VFs.
func (a *Agent) keepOfferedOrYielded(causes yield.Causes, features nfd.Features) {
	offered := map[string]bool{}
	for _, device := range a.offer(features) {
		if function := device.PCIFunction(); function != "" {
			offered[function] = true
		}
	}
	maps.DeleteFunc(causes, func(function, _ string) bool {
		_, yielded := a.state.Yields[function]
		return !offered[function] && !yielded
	})
}
