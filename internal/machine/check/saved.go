package check

import (
	"slices"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/schema"
)

// Saved returns the findings in a NodeFeature. One without hw.finding tells only the
// health of its devices.
func Saved(features nfd.Features) []Finding {
	m := newMachine(Input{Features: features})
	var findings []Finding
	for _, f := range schema.Findings(features) {
		findings = append(findings, Finding{Finding: f, IDs: m.devices[f.Device].PCIIDs()})
	}
	if _, ok := features.Instances[schema.FindingFeature]; ok {
		return findings
	}
	for _, d := range m.devices {
		if severity := schema.Severity(d.Health()); severity.Rank() > schema.Note.Rank() {
			findings = append(findings, AsPublished(d, severity, d.HealthReason()))
		}
	}
	return findings
}

// AsPublished is the finding for a device of which only its health and reason are known.
func AsPublished(d schema.Device, severity schema.Severity, reason string) Finding {
	return aboutDevice(d, reason, severity, "%s was found to be %s.", severity)
}

// SavedGaps takes the gaps of a Report on a saved NodeFeature, and returns those that
// its own findings leave open.
func SavedGaps(features nfd.Features, gaps []Gap) []Gap {
	_, checked := features.Instances[schema.FindingFeature]
	var open []Gap
	for _, gap := range gaps {
		switch {
		case slices.Contains([]string{schema.CheckSpec, schema.CheckMissingAccelerator, schema.CheckMissingNIC, schema.CheckMissingDisk}, gap.Check):
			open = append(open, gap)
		case !checked && gap.Why != "":
			open = append(open, Gap{Check: gap.Check, Why: "the NodeFeature has neither readings nor hw.finding: check the machine, or a snapshot of it"})
		}
	}
	return open
}
