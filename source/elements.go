package source

import (
	"strconv"
	"strings"
	"unicode"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/schema"
	"github.com/nodeslice/nodeslice/internal/text"
)

// maxText is far more than any name that hardware gives itself.
const maxText = 200

// Elements is an attribute set or one instance. Its setters leave an unknown
// value out, because one non-number fails a whole NodeFeatureRule.
type Elements map[string]string

// Set stores a value that the source has composed, unless it is empty.
func (e Elements) Set(name, value string) {
	if value != "" {
		e[name] = value
	}
}

// Text stores text from hardware as one short line of printable UTF-8.
func (e Elements) Text(name, value string) {
	value = strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, strings.Join(strings.Fields(value), " "))
	if !strings.EqualFold(value, "unknown") {
		e.Set(name, strings.TrimSpace(text.Cut(value, maxText)))
	}
}

// Int stores a number, unless it is negative.
func (e Elements) Int(name string, value int64) {
	if value >= 0 {
		e[name] = strconv.FormatInt(value, 10)
	}
}

// Positive stores a number for which zero, too, means unknown or none.
func (e Elements) Positive(name string, value int64) {
	if value > 0 {
		e.Int(name, value)
	}
}

// Bool stores true or false.
func (e Elements) Bool(name string, value bool) {
	e[name] = strconv.FormatBool(value)
}

// Health stores a device's state and the reason for it.
func (e Elements) Health(state, reason string) {
	e[schema.ElemHealth] = state
	e.Set(schema.ElemHealthReason, reason)
}

// PCIElements returns what every feature says about a PCI function: its ids,
// driver, place and link. Its health is ok until a check finds otherwise.
func PCIElements(d *PCIDevice) Elements {
	details := d.Details()
	e := Elements{schema.ElemAddress: d.Address, schema.ElemHealth: schema.HealthOK}
	e.Set(schema.ElemVendor, d.Vendor)
	e.Set(schema.ElemDevice, d.Device)
	e.Text("vendor_name", d.VendorName)
	e.Text(schema.ElemDriver, details.Driver)
	e.Int(schema.ElemNUMANode, details.NUMANode)
	e.Set("pcie_root", d.Root)
	e.Set("pcie_switch", d.Switch())
	e.Set("pcie_inner_switch", d.InnerSwitch())
	e.Int("iommu_group", details.IOMMUGroup)
	e.Int("link_width", details.LinkWidth)
	e.Int("max_link_width", details.MaxLinkWidth)
	e.Int("max_link_speed_mts", details.MaxLinkSpeed)
	e.Int("usable_link_speed_mts", details.UsableLinkSpeed)
	if details.TotalVFs > 0 {
		e.Int("sriov_totalvfs", details.TotalVFs)
		e.Int("sriov_numvfs", details.NumVFs)
	}
	return e
}

// Instances makes an instance feature. Its list is never nil, which the
// NodeFeature CRD would refuse.
func Instances(instances []Elements) nfd.InstanceFeatureSet {
	set := nfd.InstanceFeatureSet{Elements: make([]nfd.InstanceFeature, len(instances))}
	for i, e := range instances {
		set.Elements[i].Attributes = e
	}
	return set
}

// InstanceFeature returns the result of a source that has one instance feature.
func InstanceFeature(name string, instances []Elements) nfd.Features {
	features := nfd.NewFeatures()
	features.Instances[name] = Instances(instances)
	return *features
}
