package render

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"k8s.io/utils/cpuset"

	"github.com/nodeslice/nodeslice/internal/schema"
)

// memorySize uses binary units, and diskSize the decimal ones on a disk's label.
func memorySize(bytes int64) string { return size(bytes, 1024, "B", "KiB", "MiB", "GiB", "TiB", "PiB") }
func diskSize(bytes int64) string   { return size(bytes, 1000, "B", "kB", "MB", "GB", "TB", "PB") }
func speed(mbps int64) string       { return size(mbps, 1000, "Mb/s", "Gb/s", "Tb/s") }

func size(amount int64, step float64, units ...string) string {
	if amount < 0 {
		return ""
	}
	value := float64(amount)
	for len(units) > 1 && value >= step {
		value, units = value/step, units[1:]
	}
	return strings.TrimSuffix(strconv.FormatFloat(value, 'f', 1, 64), ".0") + " " + units[0]
}

func count(n int64, noun string) string {
	return when(n >= 0, fmt.Sprintf("%d %s%s", n, noun, when(n != 1, "s")))
}

func cpuSet(list string) cpuset.CPUSet {
	cpus, _ := cpuset.Parse(list) // a list that is missing is empty
	return cpus
}

// cpuList shortens the list of a machine that deals its CPUs out in turns.
func cpuList(list string) string {
	set := cpuSet(list)
	cpus := set.List()
	if len(cpus) < 6 || cpus[1]-cpus[0] == 1 {
		return set.String()
	}
	for i := range cpus[1:] {
		if cpus[i+1]-cpus[i] != cpus[1]-cpus[0] {
			return set.String()
		}
	}
	return fmt.Sprintf("%d,%d,%d,…,%d", cpus[0], cpus[1], cpus[2], cpus[len(cpus)-1])
}

// link is like "Gen4 x16", or "Gen4 x8/16" if only 8 of 16 lanes are in use.
func link(e elements) string {
	generation := map[int64]string{2500: "Gen1", 5000: "Gen2", 8000: "Gen3", 16000: "Gen4", 32000: "Gen5", 64000: "Gen6", 128000: "Gen7"}
	lanes := e.say("x%s", "link_width")
	if lanes != "" && e.int("link_width") < e.int("max_link_width") {
		lanes += e.say("/%s", "max_link_width")
	}
	return join(" ", generation[e.int("usable_link_speed_mts")], lanes)
}

func health(e elements) cell {
	style := map[string]string{schema.HealthDegraded: yellow, schema.HealthFailed: red}
	return cell{e.get(schema.ElemHealth), style[e[schema.ElemHealth]]}
}

// product names a PCI device as well as can be: by its maker and model, or by its ids.
func product(e elements) string {
	maker, model := vendor(e), cmp.Or(e.get(schema.ElemModel), e.get(schema.ElemDeviceName))
	if model == "" {
		return join(" ", maker, when(e[schema.ElemVendor] != "", "["+join(":", e.get(schema.ElemVendor), e.get(schema.ElemDevice))+"]"))
	}
	if strings.Contains(strings.ToLower(model), strings.ToLower(maker)) {
		return model
	}
	return maker + " " + model
}

// vendor drops the legal form from a name in pci.ids.
func vendor(e elements) string {
	name := e.get("vendor_name")
	if strings.HasPrefix(name, "Advanced Micro Devices") {
		return "AMD"
	}
	words := strings.Fields(strings.ReplaceAll(name, ",", " "))
	for i, word := range words {
		switch strings.TrimSuffix(word, ".") {
		case "Corporation", "Corp", "Inc", "Ltd", "Co", "Company", "Technologies", "Technology", "Electronics", "Semiconductor", "/":
			if i > 0 {
				return strings.Join(words[:i], " ")
			}
		}
	}
	return name
}

// className is a word for a PCI class.
func className(class string) string {
	names := map[string]string{
		"01": "storage", "0104": "raid", "0106": "sata", "0107": "sas", "0108": "nvme", "02": "network", "03": "display",
		"04": "media", "0401": "audio", "0403": "audio", "05": "memory", "0502": "cxl", "06": "bridge", "07": "comms",
		"08": "system", "0806": "iommu", "09": "input", "0b": "processor", "0c": "serial", "0c03": "usb", "0c04": "fc",
		"0c05": "smbus", "0d": "wireless", "10": "crypto", "11": "signal", "12": "accel",
	}
	return cmp.Or(names[class], names[class[:min(len(class), 2)]], "other")
}
