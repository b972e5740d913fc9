package smi

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/nodeslice/nodeslice/internal/text"
)

// MaxBytes is the largest report. One of eight B200s has 350 KiB.
const MaxBytes = 16 << 20

// maxLostLines is far more than a machine has GPUs.
const maxLostLines = 1024

var errTooLarge = fmt.Errorf("larger than %d MiB, the limit for nvidia-smi's XML", MaxBytes>>20)

// Parse reads a report. Of several in a row, as `nvidia-smi -l` prints, the last counts.
func Parse(data []byte) (Report, error) {
	if len(data) > MaxBytes {
		return Report{}, errTooLarge
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil {
		return Report{}, err
	}
	// A process chooses its own name, which must neither spoil a report nor enter a snapshot.
	processes := regexp.MustCompile(`(?s)<processes>.*?</processes>|<accounted_processes>.*?</accounted_processes>`)
	document := processes.ReplaceAllLiteralString(string(data), "")
	start := strings.LastIndex(document, "<nvidia_smi_log")
	// What was said during an earlier report no longer counts.
	report := lostGPUs(document[strings.LastIndex(document[:max(start, 0)], "</nvidia_smi_log>")+1:])
	if start < 0 && len(report.Lost) > 0 {
		return report, nil // older drivers then describe no GPU at all
	}
	if start < 0 {
		// Without a driver, nvidia-smi prints a sentence.
		line, _, _ := strings.Cut(strings.TrimSpace(document), "\n")
		if line == "" {
			return Report{}, errors.New("empty, where the XML of nvidia-smi -q -x should be")
		}
		return Report{}, fmt.Errorf("not the XML of nvidia-smi -q -x: it starts with %q", text.Cut(strings.TrimSpace(line), 200))
	}
	document = document[start:]

	var log struct {
		GPUs []xmlGPU `xml:"gpu"`
	}
	decoder := xml.NewDecoder(strings.NewReader(document))
	var syntax *xml.SyntaxError
	switch err := decoder.Decode(&log); {
	case errors.Is(err, io.EOF), errors.As(err, &syntax) && strings.Contains(syntax.Msg, "unexpected EOF"):
		return Report{}, errors.New("the XML is cut short")
	case syntax != nil:
		return Report{}, fmt.Errorf("the XML is damaged: %s", text.Printable(text.Cut(syntax.Msg, 200)))
	case err != nil:
		return Report{}, fmt.Errorf("the XML is damaged: %w", err)
	}
	report.XML += xml.Header + document[:decoder.InputOffset()] + "\n"
	for _, g := range log.GPUs {
		gpu := g.gpu()
		if gpu.Address == "" {
			return Report{}, fmt.Errorf("the GPU %q has no PCI address", text.Cut(g.ID, 40))
		}
		report.GPUs = append(report.GPUs, gpu)
	}
	return report, nil
}

// lostGPUs finds the lines that nvidia-smi prints, before its XML or within it, in place
// of a GPU that no longer answers.
func lostGPUs(output string) Report {
	line := regexp.MustCompile(`(?m)^\s*(Unable to determine the device handle for GPU ?(?:\d+: )?([[:xdigit:]:.]+): (?:Unknown Error|GPU is lost))`)
	var report Report
	for _, match := range line.FindAllStringSubmatch(output, maxLostLines) {
		if address := pciAddress(match[2]); address != "" && !slices.Contains(report.Lost, address) {
			report.Lost = append(report.Lost, address)
			report.XML += match[1] + "\n"
		}
	}
	return report
}

// value is an element's text. Any element may hold words such as "N/A" in place of its value.
type value string

func (v value) String() string {
	s := strings.Join(strings.Fields(string(v)), " ")
	if v.isError() || v.isOneOf("n/a", "not supported", "function not found", "invalid argument", "requested functionality has been deprecated") {
		return ""
	}
	return text.Printable(text.Cut(s, 64))
}

// isError tells a value that could not be read from one that the GPU does not have.
func (v value) isError() bool { return v.isOneOf("unknown error", "insufficient permissions") }

func (v value) isOneOf(words ...string) bool {
	return slices.Contains(words, strings.ToLower(strings.Trim(strings.Join(strings.Fields(string(v)), " "), "[]")))
}

func (v value) is(word string) bool { return strings.EqualFold(v.String(), word) }

// number returns 0 for anything but a number followed by the unit. It takes 40
// bits at most, so that neither a sum nor a size in bytes can overflow.
func (v value) number(unit string) int64 {
	digits, ok := strings.CutSuffix(v.String(), unit)
	n, err := strconv.ParseUint(digits, 10, 40)
	if !ok || err != nil {
		return 0
	}
	return int64(n)
}

// xmlGPU has the elements of the schemas v10 to v13 that are of use here.
type xmlGPU struct {
	ID             string  `xml:"id,attr"`
	BusID          value   `xml:"pci>pci_bus_id"`
	Architecture   value   `xml:"product_architecture"`
	Memory         value   `xml:"fb_memory_usage>total"`
	Virtualization value   `xml:"gpu_virtualization_mode>virtualization_mode"`
	MIG            value   `xml:"mig_mode>current_mig"`
	MIGInstanceIDs []value `xml:"mig_devices>mig_device>gpu_instance_id"`

	Volatile struct {
		DoubleBit value `xml:"double_bit>total"` // before Turing
		Counters  []struct {
			XMLName xml.Name
			Count   value `xml:",chardata"`
		} `xml:",any"`
	} `xml:"ecc_errors>volatile"`
	SRAMThreshold  value `xml:"ecc_errors>aggregate>sram_threshold_exceeded"`
	Unrepairable   value `xml:"ecc_errors>unrepairable_memory"`
	ChannelPending value `xml:"ecc_errors>channel_repair_pending"`
	TPCPending     value `xml:"ecc_errors>tpc_repair_pending"`
	PagePending    value `xml:"retired_pages>pending_retirement"`
	PageBlacklist  value `xml:"retired_pages>pending_blacklist"`
	RowPending     value `xml:"remapped_rows>remapped_row_pending"`
	RowFailure     value `xml:"remapped_rows>remapped_row_failure"`

	RecoveryAction   value `xml:"gpu_recovery_action"`
	ResetRequired    value `xml:"gpu_reset_status>reset_required"`
	DrainAndReset    value `xml:"gpu_reset_status>drain_and_reset_recommended"`
	PerformanceState value `xml:"performance_state"`

	Fabric xmlFabric `xml:"fabric"`
}

type xmlFabric struct {
	State          value `xml:"state"`
	Status         value `xml:"status"`
	CliqueID       value `xml:"cliqueId"`
	ClusterUUID    value `xml:"clusterUuid"`
	Summary        value `xml:"health>summary"`
	Bandwidth      value `xml:"health>bandwidth"`
	RouteUnhealthy value `xml:"health>route_unhealthy"`
}

func (g xmlGPU) gpu() GPU {
	gpu := GPU{
		Address:        cmp.Or(pciAddress(g.BusID.String()), pciAddress(g.ID)),
		MemoryBytes:    g.Memory.number(" MiB") << 20,
		Virtual:        g.Virtualization.is("VGPU"),
		HasMIG:         g.MIG.is("Enabled") || g.MIG.is("Disabled"),
		MIGEnabled:     g.MIG.is("Enabled"),
		Uncorrectable:  g.Volatile.DoubleBit.number(""),
		RemapFailed:    g.RowFailure.is("Yes"),
		Unrepairable:   g.SRAMThreshold.is("Yes") || g.Unrepairable.is("Yes"),
		MemoryUnread:   g.Volatile.DoubleBit.isError() || g.RowFailure.isError() || g.RowPending.isError(),
		RecoveryAction: g.recoveryAction(),
		RecoveryUnread: g.RecoveryAction.isError(),
		Fabric:         g.Fabric.fabric(),
	}
	if !g.Architecture.is("Unknown") {
		gpu.Architecture = text.DNSLabel(g.Architecture.String())
	}
	// A GPU instance is listed once for each of its compute instances.
	slices.Sort(g.MIGInstanceIDs)
	gpu.MIGInstances = int64(len(slices.Compact(g.MIGInstanceIDs)))
	// The counters have been split and renamed from one driver to the next.
	for _, counter := range g.Volatile.Counters {
		if strings.Contains(counter.XMLName.Local, "uncorrectable") {
			gpu.Uncorrectable += counter.Count.number("")
			gpu.MemoryUnread = gpu.MemoryUnread || counter.Count.isError()
		}
	}
	for _, pending := range []value{g.RowPending, g.PagePending, g.PageBlacklist, g.ChannelPending, g.TPCPending} {
		gpu.RepairPending = gpu.RepairPending || pending.is("Yes")
	}
	return gpu
}

// recoveryAction also understands drivers before 570, and those that answer
// every question about a GPU with what is wrong with it.
func (g xmlGPU) recoveryAction() string {
	says := func(words string) bool { return g.RecoveryAction.is(words) || g.PerformanceState.is(words) }
	switch {
	case says("GPU is lost"):
		return "Reboot"
	case g.RecoveryAction.String() != "" && !g.RecoveryAction.is("None") && !g.RecoveryAction.is("GPU requires reset"):
		return g.RecoveryAction.String()
	case says("GPU requires reset"), g.ResetRequired.is("Yes"):
		return "Reset"
	case g.DrainAndReset.is("Yes"):
		return "Drain and Reset"
	}
	return ""
}

func (f xmlFabric) fabric() Fabric {
	fabric := Fabric{
		State: f.State.String(), Status: f.Status.String(),
		Unread:    f.State.isError(),
		Unhealthy: f.Summary.is("Unhealthy"),
		Reduced:   f.Summary.is("Limited Capacity") || f.Bandwidth.is("Degraded") || f.RouteUnhealthy.is("True"),
	}
	// A fabric within one machine has the UUID zero, which all such machines would share.
	cluster, clique := strings.ToLower(f.ClusterUUID.String()), f.CliqueID.String()
	if f.State.is("Completed") && strings.Trim(cluster, "0-") != "" && clique != "" {
		fabric.Clique = cluster + "." + clique
	}
	return fabric
}

// pciAddress turns 00000000:3B:00.0 into 0000:3b:00.0, and anything else into "".
func pciAddress(id string) string {
	var domain uint32
	var bus, device, function uint8
	if _, err := fmt.Sscanf(id, "%x:%x:%x.%x", &domain, &bus, &device, &function); err != nil {
		return ""
	}
	return fmt.Sprintf("%04x:%02x:%02x.%x", domain, bus, device, function)
}

// WithoutIdentifiers returns the report's XML with the serial numbers, asset tags
// and other ids of one piece of hardware blanked. A GPU's UUID stays, as it does in the features.
func (r Report) WithoutIdentifiers() string {
	identifier := regexp.MustCompile(`(?i)(<(?:\w*(?:serial|asset)\w*|pdi|\w*guid)>)[^<]*`)
	return identifier.ReplaceAllString(r.XML, "${1}N/A")
}
