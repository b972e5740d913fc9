// Package check turns a machine's features and readings into findings. A check reads
// no file and keeps nothing, so a snapshot checks as its machine did.
package check

import (
	"cmp"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/host/reading"
	"github.com/nodeslice/nodeslice/internal/schema"
)

// Input is all that checks look at.
type Input struct {
	Features nfd.Features
	reading.Readings
	// Spec is what the machine should have, or nil.
	Spec *Spec
	// ExpectedUp has the ports that the agent has reason to think are cabled, each with
	// the rate in Mb/s that it should have.
	ExpectedUp map[string]int64
	// Degraded has the keys of the agent's findings of that severity. A fault does not
	// become a design when its likes get it too.
	Degraded map[string]bool
}

// Finding is a schema.Finding with what it takes to follow it over time.
type Finding struct {
	schema.Finding
	// Part tells apart the findings of one check on one device, such as a card's ports.
	Part string `json:"part,omitempty"`
	// IDs is the "vendor:device" of the part, if it has any.
	IDs string `json:"ids,omitempty"`
	// Affects has the health keys of the devices whose health it changes.
	Affects []string `json:"affects,omitempty"`
}

// Key is the same for a finding in each probe. What is missing has no address for
// certain, so it goes by its ids.
func (f Finding) Key() string {
	if f.IsLoss() {
		return f.Check + " " + cmp.Or(f.IDs, f.Device) + " " + f.Part
	}
	return f.Check + " " + f.Device + " " + f.Part
}

// Total is a count of errors that only rises. One look takes it for its Finding. The
// agent does so only for errors that are new, and calls the others a note.
type Total struct {
	Finding
	Count int64
	// Explained is the part of the count that other totals report.
	Explained int64
	// Least is the number of errors that make a finding, if one is not enough.
	Least int64
	// WhenNew is the severity of errors that the agent has seen happen.
	WhenNew schema.Severity
	// Latest, if set, identifies the newest error. A change of it is then what tells a
	// new error, for a count that can fall, as when a log rotates.
	Latest string
	// Sticky is set for errors that time does not heal. They count even at first
	// sight, and end only when an operator clears them or the machine reboots.
	Sticky bool
}

// Stands reports whether there are enough errors for a finding.
func (t Total) Stands() bool { return t.Count-t.Explained >= max(t.Least, 1) }

// Gap is something that a check could not look at.
type Gap struct {
	Check string `json:"check"`
	// Device is empty if the check could not run at all.
	Device string `json:"device,omitempty"`
	// Why is empty if the gap is not worth telling.
	Why string `json:"why"`
	// Holds is set if a fault may hide in the gap. The agent then keeps what the check
	// last found there.
	Holds bool `json:"-"`
}

// IsHang reports whether the gap is itself a sign of trouble, unlike a sleeping device.
func (g Gap) IsHang() bool { return g.Why == whyHung || g.Why == whyNoBus }

// HidesErrors reports whether errors may go on in the gap. A sleeping device has none.
func (g Gap) HidesErrors() bool { return g.Why != "" && g.Why != whyAsleep }

// Covers reports whether the gap keeps a finding from being seen.
func (g Gap) Covers(f Finding) bool {
	return g.Holds && g.Check == f.Check && (g.Device == "" || g.Device == f.Device)
}

// Report is what the checks made of one look at a machine.
type Report struct {
	// Conditions hold now, and end when a later look no longer shows them.
	Conditions []Finding
	// Totals also has those that are zero, so that the first error is known to be new.
	Totals []Total
	Gaps   []Gap
	// ExpectedUp is for the Input of the next look.
	ExpectedUp map[string]int64
	// Uplinks is what a spec needs beyond the features.
	Uplinks Uplinks
}

// Run runs every check.
func Run(in Input) Report {
	r := Report{ExpectedUp: map[string]int64{}, Uplinks: Uplinks{}}
	m := newMachine(in)
	for _, check := range []func(*Report, *machine){
		checkAnswers,
		checkPCIeErrors,
		checkGPUMemory,
		checkLinks,
		checkDriverStates,
		checkSMI,
		checkXids,
		checkPorts,
		checkNVMe,
		checkMemoryErrors,
		checkMemoryBalance,
		checkDIMMs,
		checkThrottling,
		checkDrivers,
		checkFirmware,
		checkIOMMU,
		checkSpec, // last, as it leaves alone what the others could not look at
	} {
		check(&r, m)
	}
	return r
}

// Findings returns all that one look shows.
func (r Report) Findings() []Finding {
	findings := append([]Finding(nil), r.Conditions...)
	for _, t := range r.Totals {
		if t.Stands() {
			findings = append(findings, t.Finding)
		}
	}
	return findings
}

func (r *Report) add(f Finding) { r.Conditions = append(r.Conditions, f) }

// count adds a total, unless it could not be read.
func (r *Report) count(t Total) {
	if t.Count >= 0 {
		r.Totals = append(r.Totals, t)
	}
}

// skip says that the machine has nothing for these checks to read.
func (r *Report) skip(why string, checks ...string) {
	for _, check := range checks {
		r.Gaps = append(r.Gaps, Gap{Check: check, Why: why})
	}
}

// hold says that these checks cannot tell at present how a device is doing, or, if
// device is empty, how any is.
func (r *Report) hold(device, why string, checks ...string) {
	for _, check := range checks {
		r.Gaps = append(r.Gaps, Gap{Check: check, Device: device, Why: why, Holds: true})
	}
}
