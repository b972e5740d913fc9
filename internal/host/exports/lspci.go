package exports

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/nodeslice/nodeslice/internal/host/sysfs"
)

// lspciEntry is what lspci prints of one function.
type lspciEntry struct {
	function
	domain string
	// place is the bus, device and function as one number.
	place int64
	// details are the indented lines below the first.
	details string
}

// lspci holds the patterns for the output of `lspci -nnvv`.
type lspci struct {
	header, subsystem, buses, link, vfs, vfPlaces *regexp.Regexp
}

func parseLspci(output string) []function {
	l := lspci{
		header:    regexp.MustCompile(`(?m)^(?:([0-9a-f]{4,8}):)?(([0-9a-f]{2}):([01][0-9a-f])\.([0-7])) .*?\[([0-9a-f]{4})\]: .*\[([0-9a-f]{4}):([0-9a-f]{4})\].*`),
		subsystem: regexp.MustCompile(`\[([0-9a-f]{4}):([0-9a-f]{4})\]$`),
		buses:     regexp.MustCompile(`secondary=([0-9a-f]{2}), subordinate=([0-9a-f]{2})`),
		link:      regexp.MustCompile(`Speed (?:([0-9.]+)GT/s)?.*Width x(\d+)`),
		vfs:       regexp.MustCompile(`Total VFs: (\d+), Number of VFs: (\d+)`),
		vfPlaces:  regexp.MustCompile(`^(\d{1,5}), stride: (\d{1,5})`),
	}
	headers := l.header.FindAllStringIndex(output, -1)
	entries := make([]*lspciEntry, len(headers))
	for i, at := range headers {
		end := len(output)
		if i+1 < len(headers) {
			end = headers[i+1][0]
		}
		entries[i] = l.entry(output[at[0]:at[1]], output[at[1]:end])
	}
	l.findParents(entries)
	l.findVFs(entries)
	functions := make([]function, len(entries))
	for i, e := range entries {
		functions[i] = e.function
	}
	return functions
}

func (l lspci) entry(header, details string) *lspciEntry {
	parts, field := l.header.FindStringSubmatch(header), sysfs.Fields(details, ":")
	e := &lspciEntry{domain: cmp.Or(parts[1], "0000"), details: details}
	e.place = sysfs.ParseHex(parts[3])<<8 | sysfs.ParseHex(parts[4])<<3 | sysfs.ParseHex(parts[5])
	e.function = function{
		address: e.domain + ":" + parts[2], class: parts[6], vendor: parts[7], device: parts[8],
		driver: field["Kernel driver in use"], iommuGroup: field["IOMMU group"], slot: field["Physical Slot"],
		more: files{"numa_node": field["NUMA node"], "label": field["DeviceName"]},
	}
	// That is how lspci shows a header of nothing but ones.
	if strings.Contains(details, "!!! Unknown header type 7f") {
		e.more["config"] = strings.Repeat("\xff", 64)
	}
	if ids := l.subsystem.FindStringSubmatch(field["Subsystem"]); ids != nil {
		e.subsystemVendor, e.subsystemDevice = ids[1], ids[2]
	}
	for prefix, key := range map[string]string{"max": "LnkCap", "current": "LnkSta"} {
		if link := l.link.FindStringSubmatch(field[key]); link != nil {
			e.more[prefix+"_link_width"] = link[2]
			if link[1] != "" {
				e.more[prefix+"_link_speed"] = link[1] + " GT/s PCIe"
			}
		}
	}
	if counts := l.vfs.FindStringSubmatch(field["Initial VFs"]); counts != nil {
		e.more["sriov_totalvfs"], e.more["sriov_numvfs"] = counts[1], counts[2]
	}
	return e
}

// findParents puts each function below the innermost bridge that has its bus.
func (l lspci) findParents(entries []*lspciEntry) {
	type bus struct {
		domain string
		number int64
	}
	// lspci lists functions by address, so an inner bridge comes after the outer.
	bridges := map[bus]string{}
	for _, e := range entries {
		if e.parent = bridges[bus{e.domain, e.place >> 8}]; e.parent == "" {
			e.root = rootOf(e.address)
		}
		if buses := l.buses.FindStringSubmatch(e.details); buses != nil {
			for n := max(sysfs.ParseHex(buses[1]), e.place>>8+1); n <= sysfs.ParseHex(buses[2]); n++ {
				bridges[bus{e.domain, n}] = e.address
			}
		}
	}
}

// findVFs works out where each physical function has its VFs.
func (l lspci) findVFs(entries []*lspciEntry) {
	byAddress := map[string]*lspciEntry{}
	for _, e := range entries {
		byAddress[e.address] = e
	}
	for _, e := range entries {
		places := l.vfPlaces.FindStringSubmatch(sysfs.Fields(e.details, ":")["VF offset"])
		if places == nil {
			continue
		}
		for n := range sysfs.ParseInt(e.more["sriov_numvfs"]) {
			place := e.place + sysfs.ParseInt(places[1]) + n*sysfs.ParseInt(places[2])
			vf := byAddress[fmt.Sprintf("%s:%02x:%02x.%x", e.domain, place>>8, place>>3&0x1f, place&7)]
			if vf == nil || vf == e || vf.physFn != "" {
				break
			}
			vf.physFn = e.address
		}
	}
}
