package check

import (
	"maps"
	"slices"

	"github.com/nodeslice/nodeslice/internal/host/reading"
	"github.com/nodeslice/nodeslice/internal/schema"
)

// The Parts of a function's totals are named after their files.
const (
	partFatal     = "aer_dev_fatal"
	partNonFatal  = "aer_dev_nonfatal"
	partRootFatal = "aer_rootport_total_err_fatal"
)

// checkPCIeErrors reports the errors that AER has counted. After a fatal error at a
// port, the kernel resets all that is below it.
func checkPCIeErrors(r *Report, m *machine) {
	if !m.hasBus(r, schema.CheckAERFatal, schema.CheckAERNonFatal) {
		return
	}
	if !slices.ContainsFunc(m.functions, func(f *reading.Function) bool { return f.Fatal >= 0 || f.RootFatal >= 0 }) {
		r.skip("no device has AER counters, as in many virtual machines and in old snapshots", schema.CheckAERFatal, schema.CheckAERNonFatal)
	}
	counted := map[*reading.Function]int64{}
	for _, f := range m.functions {
		root := f
		for root.Port != nil {
			root = root.Port
		}
		counted[root] += max(f.Fatal, 0)
	}
	total := func(f Finding, part string, count, explained int64) {
		f.Part = part
		r.count(Total{Finding: f, Count: count, Explained: explained, WhenNew: schema.Failed})
	}
	for _, f := range m.functions {
		if f.Fatal >= 0 {
			total(m.about(f, schema.CheckAERFatal, schema.Degraded, "%s has had a fatal PCIe error."), partFatal, f.Fatal, 0)
		}
		// Listing the bus at a boot often causes a few, so one look makes a note of them.
		if f.NonFatal >= 0 && !f.IsBridge() {
			total(m.about(f, schema.CheckAERNonFatal, schema.Note, "%s has had an uncorrectable PCIe error that was not fatal."), partNonFatal, f.NonFatal, 0)
		}
		// Some kernels count an endpoint's fatal error only here. If a function has
		// counted it too, the others below the root port are not to blame.
		if f.RootFatal >= 0 {
			total(m.about(f, schema.CheckAERFatal, schema.Degraded, "%s was told of a fatal PCIe error below it."), partRootFatal, f.RootFatal, counted[f])
		}
	}
}

// checkGPUMemory reports the uncorrectable errors that amdgpu has counted.
func checkGPUMemory(r *Report, m *machine) {
	for _, f := range m.functions {
		if f.Kind == "gpu" && f.Driver == "amdgpu" && f.Uncorrectable == nil {
			r.skip("amdgpu has no error counters, as on cards without ECC and in old snapshots", schema.CheckRAS)
		}
		for _, file := range slices.Sorted(maps.Keys(f.Uncorrectable)) {
			found := m.about(f, schema.CheckRAS, schema.Degraded, "%s has had an uncorrectable error (ras/%s).", file)
			found.Part = "ras/" + file
			if f.Uncorrectable[file] < 0 {
				r.hold(f.Address, whyNotNow(f), schema.CheckRAS)
			}
			r.count(Total{Finding: found, Count: f.Uncorrectable[file], WhenNew: schema.Failed})
		}
	}
}

// whyNotNow says why a function's files gave nothing, or "" if it just lacks them.
func whyNotNow(f *reading.Function) string {
	switch {
	case f.Asleep:
		return whyAsleep
	case f.Silent:
		return whyHung
	}
	return ""
}

// checkNVMe reports the controllers that the driver cannot use.
func checkNVMe(r *Report, m *machine) {
	if !m.hasBus(r, schema.CheckNVMeState) {
		return
	}
	for _, f := range m.functions {
		if f.Kind != reading.KindNVMe {
			continue
		}
		severity := schema.Degraded
		switch f.NVMeState {
		case "":
			// The driver lets go of a dead controller, which does not mend it.
			why := ""
			if f.Driver == "nvme" {
				why = "the capture lacks the controller's state, as old snapshots do"
			}
			r.hold(f.Address, why, schema.CheckNVMeState)
		case "deleting", "deleting (no IO)":
			r.hold(f.Address, "", schema.CheckNVMeState) // it may have been dead before
			r.add(m.about(f, schema.CheckNVMeState, severity, "The driver is giving up the controller of %s, %s.", f.NVMeName))
		case "dead":
			severity = schema.Failed
			fallthrough
		case "resetting", "connecting":
			r.add(m.about(f, schema.CheckNVMeState, severity, "The controller of %s, %s, is %s.", f.NVMeName, f.NVMeState))
		}
	}
}
