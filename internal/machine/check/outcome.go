package check

import (
	"cmp"
	"slices"
	"strings"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/input/config"
	"github.com/nodeslice/nodeslice/internal/schema"
)

// Silence parts the findings that stand from those that check.ignore names.
func Silence(findings []Finding, rules []config.Ignore) (kept, ignored []Finding) {
	for _, f := range findings {
		if slices.ContainsFunc(rules, func(rule config.Ignore) bool {
			return cmp.Or(rule.Check, f.Check) == f.Check && (rule.Device == "" || strings.EqualFold(rule.Device, f.Device) || strings.EqualFold(rule.Device, f.IDs))
		}) {
			ignored = append(ignored, f)
		} else {
			kept = append(kept, f)
		}
	}
	return kept, ignored
}

// Published returns the findings as users see them: each once, and the worst first.
func Published(findings []Finding) []schema.Finding {
	list := make([]schema.Finding, len(findings))
	for i, f := range findings {
		list[i] = f.Finding
	}
	slices.SortFunc(list, compareFindings)
	return slices.Compact(list)
}

// compareFindings orders the findings of one severity as the checks are listed,
// which puts causes before their effects.
func compareFindings(a, b schema.Finding) int {
	if a.Severity == b.Severity && a.Check != b.Check {
		names := schema.CheckNames(schema.Note)
		return cmp.Or(cmp.Compare(slices.Index(names, a.Check), slices.Index(names, b.Check)), strings.Compare(a.Check, b.Check))
	}
	return cmp.Or(cmp.Compare(b.Severity.Rank(), a.Severity.Rank()), strings.Compare(a.Device, b.Device), strings.Compare(a.Message, b.Message))
}

// Affecting returns, by health key, the findings that make a device less than ok.
// The worst is first.
func Affecting(findings []Finding) map[string][]Finding {
	findings = slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return f.Severity == schema.Note })
	slices.SortFunc(findings, func(a, b Finding) int { return compareFindings(a.Finding, b.Finding) })
	byKey := map[string][]Finding{}
	for _, f := range findings {
		for _, key := range f.Affects {
			byKey[key] = append(byKey[key], f)
		}
	}
	return byKey
}

// SetHealth gives each device the health that the findings say it has.
func SetHealth(features nfd.Features, findings []Finding) {
	byKey := Affecting(findings)
	for name := range features.Instances {
		for _, d := range schema.Devices(features, name) {
			if own := byKey[d.HealthKey()]; len(own) > 0 {
				d.SetHealth(string(own[0].Severity), own[0].Check)
			} else if d.HealthKey() != "" {
				d.SetHealth(schema.HealthOK, "")
			}
		}
	}
}
