// Package system is the source of hw.system.
package system

import (
	"cmp"
	"context"
	"slices"
	"strings"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/host/pcibus"
	"github.com/nodeslice/nodeslice/internal/schema"
	"github.com/nodeslice/nodeslice/source"
)

// Source describes the machine as a whole.
type Source struct {
	// Identifiers adds the serial number and UUID, which only root can read.
	Identifiers bool
}

// Name implements source.Source.
func (Source) Name() string { return "system" }

// Discover implements source.Source.
func (s Source) Discover(_ context.Context, host *source.Host) (nfd.Features, error) {
	e := source.Elements{}
	files := map[string]string{
		"vendor": "sys_vendor", "product": "product_name", "board_vendor": "board_vendor", "board": "board_name",
		"firmware_vendor": "bios_vendor", "firmware_version": "bios_version", "firmware_date": "bios_date",
	}
	if s.Identifiers {
		files["serial"], files["uuid"] = "product_serial", "product_uuid"
	}
	dmi := "sys/class/dmi/id/"
	if !host.Has(dmi + "sys_vendor") {
		dmi = "sys/devices/virtual/dmi/id/" // where the link leads; a capture may lack it
	}
	for element, file := range files {
		if value := host.String(dmi + file); !placeholder(value) {
			e.Text(element, value)
		}
	}
	if e["product"] == "" {
		e.Text("product", productWithoutDMI(host))
	}
	describeIOMMU(e, host)
	describeHypervisor(e, host)

	features := nfd.NewFeatures()
	features.Attributes[schema.System] = nfd.NewAttributeFeatures(e)
	return *features, nil
}

// placeholder reports whether the maker left a DMI field as the firmware kit had it.
func placeholder(value string) bool {
	return slices.Contains([]string{
		"to be filled by o.e.m.", "default string", "not specified", "not applicable", "none", "n/a", "o.e.m.",
		"system manufacturer", "system product name", "system serial number",
	}, strings.ToLower(value))
}

func productWithoutDMI(host *source.Host) string {
	info := host.Topology()
	model := cmp.Or(host.String("sys/firmware/devicetree/base/model"), info.Field("Model"))
	if model == "" && info.Field("timebase") != "" {
		return info.Field("model") // on POWER this is the machine's, not the CPU's
	}
	return model
}

func describeIOMMU(e source.Elements, host *source.Host) {
	const units, groups = "sys/class/iommu", "sys/kernel/iommu_groups"
	translates := func(group string) bool { return !pcibus.NoIOMMU(host.Root, groups+"/"+group) }
	if host.Has(units) || host.Has(groups) {
		e.Bool("iommu", len(host.List(units)) > 0 || slices.ContainsFunc(host.List(groups), translates))
	}
}

func describeHypervisor(e source.Elements, host *source.Host) {
	info := host.Topology()
	name := hypervisorIn(e["vendor"] + " " + e["product"] + " " + info.Field("machine"))
	if name == "" && host.String("sys/hypervisor/type") == "xen" {
		name = "xen"
	}
	// x86 tells for certain, also on a cloud's bare metal, whose DMI is like its guests'.
	if flags := info.Field("flags"); flags != "" && info.Field("vendor_id") != "" {
		if !slices.Contains(strings.Fields(flags), "hypervisor") {
			e.Bool("virtual", false)
			return
		}
		e.Bool("virtual", true)
	}
	switch {
	case strings.Contains(e["product"], "metal"), info.Field("platform") == "PowerNV":
		if e["virtual"] == "" {
			e.Bool("virtual", false)
		}
	case name != "":
		e.Bool("virtual", true)
		e.Set("hypervisor", name)
	}
}

// hypervisorIn recognises the names that hypervisors give their machines.
func hypervisorIn(names string) string {
	for _, known := range []struct{ mark, hypervisor string }{
		{"KVM", "kvm"}, {"QEMU", "qemu"}, {"qemu", "qemu"}, {"OpenStack", "kvm"}, {"KubeVirt", "kvm"},
		{"Amazon EC2", "amazon"}, {"Google Compute Engine", "google"}, {"VMware", "vmware"},
		{"Microsoft Corporation Virtual Machine", "hyper-v"}, {"Xen ", "xen"}, {"VirtualBox", "virtualbox"},
		{"Parallels", "parallels"}, {"Apple Virtualization", "apple"}, {"Cloud Hypervisor", "kvm"},
	} {
		if strings.Contains(names, known.mark) {
			return known.hypervisor
		}
	}
	return ""
}
