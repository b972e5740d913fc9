package check

import (
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/nodeslice/nodeslice/internal/host/gentle"
	"github.com/nodeslice/nodeslice/internal/schema"
)

// checkAnswers finds the functions that the kernel still lists but that do not answer.
func checkAnswers(r *Report, m *machine) {
	if !m.hasBus(r, schema.CheckUnresponsive, schema.CheckNoAnswer) {
		return
	}
	for _, f := range m.functions {
		if f.Silent {
			r.add(m.about(f, schema.CheckNoAnswer, schema.Degraded, "A read from %s hangs."))
		}
		switch {
		case f.AllOnes:
			r.add(m.about(f, schema.CheckUnresponsive, schema.Failed, "%s has fallen off the bus: it answers nothing but ones."))
		case f.HeaderErr != nil && f.Kind != "":
			r.hold(f.Address, whyUnread(f.HeaderErr), schema.CheckUnresponsive)
		case f.HeaderErr != nil && f.Port != nil && !f.IsBridge():
			r.hold(f.Address, "", schema.CheckUnresponsive)
		}
	}
}

// Gone is the agent's finding for a device that has left the machine.
func Gone(d schema.Device) Finding {
	return aboutDevice(d, schema.CheckGone, schema.Failed, "%s has left the machine.")
}

// NotReadSinceBoot is the agent's finding for a device that it knows only from before a reboot.
func NotReadSinceBoot(d schema.Device) Finding {
	return aboutDevice(d, schema.CheckNoAnswer, schema.Degraded, "%s could not be read since the machine started.")
}

func whyUnread(err error) string {
	switch {
	case errors.Is(err, gentle.ErrAsleep):
		return whyAsleep
	case errors.Is(err, gentle.ErrNoAnswer):
		return whyHung
	case errors.Is(err, fs.ErrPermission):
		return "no permission to read the device's config: run as root"
	case errors.Is(err, fs.ErrNotExist):
		return "the capture lacks the device's config, as old snapshots and other tools' exports do"
	}
	return "the device's config could not be read"
}

// driverVerdicts has what each state that a driver reports means.
func driverVerdicts() map[string]string {
	return map[string]string{
		schema.CheckDisabled:      "The driver has disabled %s.",
		schema.CheckMalfunction:   "The driver reports a malfunction of %s.",
		schema.CheckNeedsReset:    "The driver says that %s needs a reset.",
		schema.CheckInReset:       "The driver is resetting %s.",
		schema.CheckExcluded:      "The driver has excluded %s.",
		schema.CheckHalted:        "The driver says that %s has halted.",
		schema.CheckSurvivability: "The firmware of %s has failed, and it can only be flashed.",
	}
}

// checkDriverStates reports what drivers say of their own accelerators.
func checkDriverStates(r *Report, m *machine) {
	verdicts := driverVerdicts()
	hold := func(device string) {
		for _, check := range slices.Sorted(maps.Keys(verdicts)) {
			r.hold(device, "", check)
		}
	}
	if m.DriverStates == nil {
		hold("")
		return
	}
	for _, d := range schema.Devices(m.Features, schema.Accelerator) {
		state, told := m.DriverStates[d.HealthKey()]
		if check, ok := schema.CheckNamed(state); ok {
			r.add(aboutDevice(d, state, check.Worst, verdicts[state]))
		} else if !told {
			hold(d.HealthKey()) // unloading a driver does not mend its device
		}
	}
}
