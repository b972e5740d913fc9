package health

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/nodeslice/nodeslice/internal/host/reading"
	"github.com/nodeslice/nodeslice/internal/machine/check"
	"github.com/nodeslice/nodeslice/internal/machine/words"
	"github.com/nodeslice/nodeslice/internal/schema"
)

// Installed holds the accelerators, NICs and NVMe drives that the machine has had, by
// their PCI ids. It outlasts a reboot.
type Installed map[string]*Functions

// Functions is the most functions with one pair of ids that were there at one time.
type Functions struct {
	// Check is the one that reports their loss.
	Check string `json:"check"`
	Model string `json:"model,omitempty"`
	// Addresses is where they were then. Only their number is compared, since addresses
	// can shift at a reboot.
	Addresses []string `json:"addresses"`
}

// learn adds the functions that are there now.
func (installed Installed) learn(bus *reading.Bus, present map[string][]Instance) {
	for _, f := range bus.Functions {
		found := present[f.Address]
		if len(found) == 0 || f.IDs() == "" || comesAndGoes(f) {
			continue
		}
		lossCheck := map[string]string{schema.Accelerator: schema.CheckMissingAccelerator, schema.NIC: schema.CheckMissingNIC}[found[0].Feature]
		if lossCheck == "" && f.Kind == reading.KindNVMe {
			lossCheck = schema.CheckMissingDisk
		}
		if lossCheck != "" && installed[f.IDs()] == nil {
			installed[f.IDs()] = &Functions{Check: lossCheck, Model: found[0].Device().Model()}
		}
	}
	for ids, known := range installed {
		if here := known.onBus(bus, ids); len(here) >= len(known.Addresses) {
			known.Addresses = here
		}
	}
}

// comesAndGoes knows the VFs that a guest sees as whole devices, and the network
// interfaces and volumes that clouds attach for pods.
func comesAndGoes(f *reading.Function) bool {
	ids := []string{
		"1d0f:ec20", "1d0f:8061", // Amazon's ENA and EBS
		"1414:00ba",                                                                               // Azure's MANA
		"15b3:1004", "15b3:1014", "15b3:1016", "15b3:1018", "15b3:101a", "15b3:101c", "15b3:101e", // ConnectX VFs
	}
	return strings.Contains(f.DeviceName, "Virtual Function") || slices.Contains(ids, f.IDs())
}

// onBus returns the addresses of the functions that are there. One whose ids cannot be
// read is taken to be what was at its address.
func (known *Functions) onBus(bus *reading.Bus, ids string) []string {
	var addresses []string
	for _, f := range bus.Functions {
		if unreadable := f.IDs() == "" || f.Vendor == "ffff"; f.IDs() == ids || unreadable && slices.Contains(known.Addresses, f.Address) {
			addresses = append(addresses, f.Address)
		}
	}
	return addresses
}

// losses returns a finding for each missing function. It names the address at which one
// was last seen, unless the others have moved as well.
func (installed Installed) losses(bus *reading.Bus) []check.Finding {
	var findings []check.Finding
	for _, ids := range slices.Sorted(maps.Keys(installed)) {
		known := installed[ids]
		here := known.onBus(bus, ids)
		vacant := slices.DeleteFunc(slices.Clone(known.Addresses), func(address string) bool { return slices.Contains(here, address) })
		message := fmt.Sprintf("The machine has %d of %s, and had %d before.", len(here), words.Join(" ", known.Model, "("+ids+")"), len(known.Addresses))
		lost := len(known.Addresses) - len(here)
		for i := range lost {
			f := check.Finding{Finding: schema.Finding{Check: known.Check, Severity: schema.Failed, Device: ids, Message: message}, IDs: ids, Part: strconv.Itoa(i + 1)}
			if len(vacant) == lost {
				f.Device = vacant[i]
			}
			findings = append(findings, f)
		}
	}
	return findings
}

// accept takes the loss of a function, or of all with some ids, as intended.
func (installed Installed) accept(bus *reading.Bus, name string) {
	for _, loss := range installed.losses(bus) {
		known := installed[loss.IDs]
		switch name {
		case loss.IDs:
			known.Addresses = known.onBus(bus, loss.IDs)
		case loss.Device:
			known.Addresses = slices.DeleteFunc(known.Addresses, func(address string) bool { return address == name })
		}
	}
	maps.DeleteFunc(installed, func(_ string, known *Functions) bool { return len(known.Addresses) == 0 })
}
