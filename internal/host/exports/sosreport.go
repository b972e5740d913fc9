package exports

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/nodeslice/nodeslice/internal/host/smbios"
	"github.com/nodeslice/nodeslice/internal/host/sysfs"
)

// completeSosreport adds what sos does not copy from sysfs, but has from lspci and
// dmidecode: the PCI functions, DIMMs and slots.
func completeSosreport(report *sysfs.Root) (*sysfs.Root, error) {
	m := newMachine(sysfs.Sosreport)
	if err := m.addFunctions(parseLspci(report.String(sysfs.SosLspci))); err != nil {
		return nil, fmt.Errorf("%s: %w", sysfs.SosLspci, err)
	}
	if table := parseDmidecode(report.String(sysfs.SosDmidecode)); len(table.DIMMs)+len(table.Slots) > 0 && !report.Has(smbios.TableFile) {
		m.File(smbios.TableFile, table.Encode())
	}
	addDiskSizes(m, report)
	return m.Over(report)
}

// addDiskSizes reads lines of proc/partitions such as "259 0 1875374424 nvme0n1",
// where the size is in KiB. Of a disk's directory sos may copy only the queue.
func addDiskSizes(m *machine, report *sysfs.Root) {
	for line := range strings.Lines(report.String("proc/partitions")) {
		columns := strings.Fields(line)
		if len(columns) != 4 || !isName(columns[3]) {
			continue
		}
		if dir := report.Follow("sys/block/" + columns[3]); strings.HasPrefix(dir, "sys/devices/") && !report.Has(dir+"/size") {
			m.File(dir+"/size", number(sysfs.Scale(sysfs.ParseInt(columns[2]), 2)))
		}
	}
}

// parseDmidecode reads records that start like "Handle 0x0011, DMI type 17, 40 bytes".
func parseDmidecode(output string) smbios.Table {
	var table smbios.Table
	otherMemory := map[string]bool{}
	for record := range strings.SplitSeq("\n"+output, "\nHandle ") {
		header, body, _ := strings.Cut(record, "\n")
		handle, _, _ := strings.Cut(header, ",")
		switch field := sysfs.Fields(body, ":"); {
		case strings.Contains(header, "DMI type 9,") && field["Current Usage"] != "Available":
			table.Slots = append(table.Slots, smbios.Slot{Name: field["Designation"], Address: field["Bus Address"]})
		case strings.Contains(header, "DMI type 16,"):
			otherMemory[handle] = field["Use"] != "System Memory"
		case strings.Contains(header, "DMI type 17,") && !otherMemory[field["Array Handle"]] && field["Type"] != "Flash":
			speed := func(key string) int64 {
				value, _, _ := strings.Cut(field[key], " ") // "2933 MT/s"; older releases say MHz for the same
				return max(sysfs.ParseInt(value), 0)
			}
			table.DIMMs = append(table.DIMMs, smbios.DIMM{
				Locator: field["Locator"], Bank: field["Bank Locator"], Type: field["Type"], PartNumber: field["Part Number"],
				Size:  dmidecodeSize(field["Size"]),
				Speed: cmp.Or(speed("Configured Memory Speed"), speed("Configured Clock Speed"), speed("Speed")),
			})
		}
	}
	return table
}

// dmidecodeSize reads "16 GB" or, from newer releases, "16 GiB". Both are binary.
func dmidecodeSize(size string) int64 {
	if size == "No Module Installed" {
		return 0
	}
	value, unit, _ := strings.Cut(size, " ")
	if bytes := map[string]int64{"MB": 1 << 20, "GB": 1 << 30, "TB": 1 << 40}[strings.Replace(unit, "i", "", 1)]; bytes > 0 {
		return sysfs.Scale(sysfs.ParseInt(value), bytes)
	}
	return -1
}
