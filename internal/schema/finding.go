package schema

import (
	"slices"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"
)

// Severity says how bad a finding is.
type Severity string

// The severities, from the least to the worst. Only the last two change a
// device's health.
const (
	Note     Severity = "note"
	Degraded Severity = HealthDegraded
	Failed   Severity = HealthFailed
)

// Rank orders severities: the worse, the higher. Anything else ranks below Note.
func (s Severity) Rank() int {
	return slices.Index([]Severity{Note, Degraded, Failed}, s)
}

// Finding is one thing that is wrong with a machine, or worth knowing about it.
type Finding struct {
	// Check is the stable name of the check, and the health_reason of the devices
	// that the finding concerns.
	Check    string   `json:"check"`
	Severity Severity `json:"severity"`
	// Device names the part: a PCI address, a DIMM's label, or a word such as "memory".
	Device string `json:"device"`
	// Message has no count or time in it, so that it is the same while the fault lasts.
	Message string `json:"message"`
}

// Findings returns the instances of hw.finding.
func Findings(features nfd.Features) []Finding {
	var findings []Finding
	for _, d := range Devices(features, FindingFeature) {
		e := d.Elements
		findings = append(findings, Finding{e["check"], Severity(e["severity"]), e["device"], e["message"]})
	}
	return findings
}

// FindingInstances returns findings as the feature hw.finding.
func FindingInstances(findings []Finding) nfd.InstanceFeatureSet {
	set := nfd.InstanceFeatureSet{Elements: make([]nfd.InstanceFeature, len(findings))}
	for i, f := range findings {
		set.Elements[i].Attributes = map[string]string{
			"check": f.Check, "severity": string(f.Severity), "device": f.Device, "message": f.Message,
		}
	}
	return set
}
