// Package yield decides which PCI devices are left to other drivers. Kubernetes
// does not relate two drivers' devices, so it would hand one card out twice.
package yield

import (
	"maps"
	"slices"
	"strings"
	"time"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/schema"
)

// Yield is one device that is left to another driver. It is stored on disk.
type Yield struct {
	// To names the other driver, for a person to read.
	To string `json:"to"`
	// Lapse says since when the other driver has not been seen to have the device.
	Lapse
}

// Yields holds the yielded devices by PCI address.
type Yields map[string]Yield

// Causes maps a PCI address to the driver that has the device now.
type Causes map[string]string

// Others holds the PCI functions that other DRA drivers publish.
type Others struct {
	// Whole has those that are devices, and Divided those whose VFs or partitions are.
	Whole, Divided Causes
}

// NewOthers returns Others without any function.
func NewOthers() *Others { return &Others{Whole: Causes{}, Divided: Causes{}} }

// Add adds a driver's functions.
func (o *Others) Add(driver string, whole, divided []string) {
	for _, address := range whole {
		o.Whole[address] = "DRA driver " + driver
	}
	for _, address := range divided {
		o.Divided[address] = "DRA driver " + driver
	}
}

// Causes returns the functions to yield, given the parent of each VF. Whoever has a
// function can reset it, and its VFs with it. So a function and its VFs exclude each
// other, while two VFs do not.
func (o *Others) Causes(vfParents map[string]string) Causes {
	causes := maps.Clone(o.Divided)
	for _, vf := range slices.Sorted(maps.Keys(vfParents)) {
		parent := vfParents[vf]
		if driver, ok := o.Whole[vf]; ok {
			causes[parent] = driver
		}
		if driver, ok := o.Whole[parent]; ok {
			causes[vf] = driver
		}
	}
	maps.Copy(causes, o.Whole)
	return causes
}

// OfKernelDrivers returns the devices that are bound to one of the drivers.
func OfKernelDrivers(features nfd.Features, drivers []string) Causes {
	// modprobe takes either spelling, so people write either.
	canonical := func(name string) string { return strings.ReplaceAll(name, "_", "-") }
	causes := Causes{}
	for _, d := range schema.Devices(features, schema.FunctionFeatures()...) {
		driver := d.Elements[schema.ElemDriver]
		named := slices.ContainsFunc(drivers, func(name string) bool { return canonical(name) == canonical(driver) })
		if named && d.PCIFunction() != "" && driver != "" {
			causes[d.PCIFunction()] = "kernel driver " + driver
		}
	}
	return causes
}

// Update yields every device that has a cause, and takes a device back once it
// has had none for the time to remember. A kubelet deletes every driver's slices
// when it starts, while their devices stay in use.
func (ys Yields) Update(causes Causes, now time.Time, remember time.Duration) (yielded, released []string) {
	for _, address := range slices.Sorted(maps.Keys(causes)) {
		if _, ok := ys[address]; !ok {
			yielded = append(yielded, address)
		}
		ys[address] = Yield{To: causes[address]}
	}
	for _, address := range slices.Sorted(maps.Keys(ys)) {
		y := ys[address]
		if _, ok := causes[address]; ok {
			continue
		}
		if y.Miss(now, remember) {
			delete(ys, address)
			released = append(released, address)
		} else {
			ys[address] = y
		}
	}
	return yielded, released
}

// Restart makes the time to remember begin anew. While the agent or the API
// server was down, the other driver could not return, or not be seen to.
func (ys Yields) Restart() {
	for address, y := range ys {
		ys[address] = Yield{To: y.To}
	}
}

// Deadlines lists the times at which devices are taken back.
func (ys Yields) Deadlines(remember time.Duration) []time.Time {
	var times []time.Time
	for _, y := range ys {
		if !y.LapsedAt.IsZero() {
			times = append(times, y.LapsedAt.Add(remember))
		}
	}
	return times
}
