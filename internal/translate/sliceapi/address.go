package sliceapi

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"
)

var (
	pciAddress = regexp.MustCompile(`^(?:([0-9a-f]{4,8}):)?([0-9a-f]{2}):([0-9a-f]{2})\.([0-7])$`)
	// Intel's drivers for Gaudi and QAT give the address only in the device's name:
	// 0000-0f-00-0-0x1020 and qatvf-0000-4b-00-1.
	intelName = regexp.MustCompile(`^(?:qatvf-)?([0-9a-f]{4,8})-([0-9a-f]{2})-([0-9a-f]{2})-([0-7])(?:-0x[0-9a-f]{4})?$`)
)

// Functions holds the PCI addresses that a driver gives for a device, each list sorted.
type Functions struct {
	// Own are the functions that the device is.
	Own []string
	// Parents are the functions that it is a VF or a partition of.
	Parents []string
}

// All returns both lists in one.
func (f Functions) All() []string { return slices.Concat(f.Own, f.Parents) }

// FunctionsOf finds the PCI addresses of any driver's device. Drivers that are older
// than the standard attribute have names of their own for it, in various domains.
func FunctionsOf(driver string, device resourcev1.Device) Functions {
	var f Functions
	for name, attribute := range device.Attributes {
		switch name[strings.LastIndex(string(name), "/")+1:] {
		case "pciBusID", "pciAddress", "pciAddr":
			f.Own = append(f.Own, AddressesIn(attribute)...)
		case "parentPciAddr", "pfPciAddress":
			f.Parents = append(f.Parents, AddressesIn(attribute)...)
		}
	}
	if match := intelName.FindStringSubmatch(device.Name); match != nil && strings.HasSuffix(driver, ".intel.com") {
		f.Own = append(f.Own, formatAddress(match))
	}
	slices.Sort(f.Own)
	slices.Sort(f.Parents)
	return Functions{Own: slices.Compact(f.Own), Parents: slices.Compact(f.Parents)}
}

// AddressesIn returns those of an attribute's values that are PCI addresses.
func AddressesIn(attribute resourcev1.DeviceAttribute) []string {
	values := attribute.StringValues
	if attribute.StringValue != nil {
		values = []string{*attribute.StringValue}
	}
	var addresses []string
	for _, value := range values {
		if address, ok := ParseAddress(value); ok {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// ParseAddress returns a PCI address as sysfs spells it. It also takes lspci's
// 3b:00.0 and nvidia-smi's 00000000:3B:00.0.
func ParseAddress(s string) (address string, ok bool) {
	match := pciAddress.FindStringSubmatch(strings.ToLower(strings.TrimSpace(s)))
	if match == nil {
		return "", false
	}
	return formatAddress(match), true
}

// formatAddress takes a match whose groups are the domain, bus, device and function.
func formatAddress(match []string) string {
	domain, _ := strconv.ParseUint(match[1], 16, 32) // a missing domain is 0
	return fmt.Sprintf("%04x:%s:%s.%s", domain, match[2], match[3], match[4])
}
