package view

import (
	"slices"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/schema"
	"github.com/nodeslice/nodeslice/internal/text"
)

// findings returns a machine's findings as printable text, the worst first.
func findings(features nfd.Features) []schema.Finding {
	list := schema.Findings(features)
	list = append(list, unexplained(features, list)...)
	for i, f := range list {
		list[i] = schema.Finding{
			Check: text.Printable(f.Check), Severity: schema.Severity(text.Printable(string(f.Severity))),
			Device: text.Printable(f.Device), Message: text.Printable(f.Message),
		}
	}
	slices.SortStableFunc(list, func(a, b schema.Finding) int { return b.Severity.Rank() - a.Severity.Rank() })
	return list
}

// unexplained makes a finding for each unhealthy device that none accounts for. A
// NodeFeature from an older agent has the devices' health, but no hw.finding.
func unexplained(features nfd.Features, known []schema.Finding) []schema.Finding {
	checks, named := map[string]bool{}, map[string]bool{}
	for _, f := range known {
		checks[f.Check] = true
	}
	var list []schema.Finding
	for _, d := range schema.Devices(features, schema.FunctionFeatures()...) {
		severity, key := schema.Severity(d.Health()), d.HealthKey()
		if severity.Rank() >= schema.Degraded.Rank() && key != "" && !checks[d.HealthReason()] && !named[key] {
			named[key] = true
			list = append(list, schema.Finding{Check: d.HealthReason(), Severity: severity, Device: key, Message: "the device is marked as " + d.Health()})
		}
	}
	return list
}
