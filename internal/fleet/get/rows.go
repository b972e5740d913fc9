package get

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/schema"
)

// Columns that are no elements.
const (
	columnNode     = "node"
	columnFlags    = "flags"
	columnFindings = "findings"
	columnCount    = "count"
)

func nodeColumns() []schema.Element {
	return []schema.Element{
		{Name: schema.ElemHealth, Type: schema.String, Meaning: "the worst of the node's devices and findings",
			Values: []string{schema.HealthOK, schema.HealthDegraded, schema.HealthFailed}},
		{Name: columnFindings, Type: schema.Int, Meaning: "findings of any severity", Example: "0"},
	}
}

// row is one row, before its columns are chosen.
type row struct {
	node     string
	elements map[string]string
	// features are the node's, for columns such as system.product.
	features *nfd.Features
}

// featureRow moves an element that is called node out of the way of the node's name.
func featureRow(node string, elements map[string]string, features *nfd.Features) row {
	if value, ok := elements[columnNode]; ok {
		elements = maps.Clone(elements)
		elements["element_"+columnNode] = value
	}
	return row{node, elements, features}
}

// value returns a column's value, or "".
func (r row) value(column string) string {
	if column == columnNode {
		return r.node
	}
	if value, ok := r.elements[column]; ok || r.features == nil {
		return value
	}
	for feature, element := range qualified(column) {
		if value, ok := r.features.Attributes[feature].Elements[element]; ok {
			return value
		}
		if _, ok := r.features.Flags[feature].Elements[element]; ok {
			return "true"
		}
	}
	return ""
}

// qualified yields the features and elements that a column with a dot can stand for:
// cpu.model.id may be of hw.cpu or of nfd-worker's cpu.model.
func qualified(column string) func(yield func(feature, element string) bool) {
	return func(yield func(string, string) bool) {
		domain, rest, dotted := strings.Cut(column, ".")
		if !dotted || !yield(schema.Domain+"."+domain, rest) {
			return
		}
		if name, element, ok := strings.Cut(rest, "."); ok {
			yield(domain+"."+name, element)
		}
	}
}

// rows returns a machine's rows. described is false if it lacks what they are made of.
func (s Subject) rows(node string, features nfd.Features) (rows []row, described bool) {
	if s.Name == Nodes {
		return []row{{node, s.nodeElements(features), &features}}, true
	}
	for _, d := range schema.Devices(features, s.Feature) {
		if s.Kind == "" || d.Kind() == s.Kind {
			rows = append(rows, featureRow(node, d.Elements, &features))
		}
	}
	_, hasInstances := features.Instances[s.Feature]
	attributes, hasAttributes := features.Attributes[s.Feature]
	flags, hasFlags := features.Flags[s.Feature]
	if hasAttributes || hasFlags {
		elements := map[string]string{}
		for flag := range flags.Elements {
			elements[flag] = "true"
		}
		if hasFlags {
			elements[columnFlags] = strings.Join(slices.Sorted(maps.Keys(flags.Elements)), ",")
		}
		maps.Copy(elements, attributes.Elements)
		rows = append(rows, featureRow(node, elements, &features))
	}
	if s.Feature == schema.FindingFeature { // a node that was never probed has none, whatever is wrong
		_, probed := features.Attributes[schema.Summary]
		return rows, probed || len(rows) > 0
	}
	return rows, hasInstances || hasAttributes || hasFlags
}

func (s Subject) nodeElements(features nfd.Features) map[string]string {
	elements := map[string]string{}
	for _, feature := range slices.Backward(s.features()) {
		maps.Copy(elements, features.Attributes[feature].Elements)
	}
	findings := schema.Findings(features)
	if health := nodeHealth(schema.Device{Elements: elements}, findings); health != "" {
		elements[schema.ElemHealth], elements[columnFindings] = health, strconv.Itoa(len(findings))
	}
	return elements
}

// nodeHealth is "" for a node whose devices nodeslice has not looked at.
func nodeHealth(summary schema.Device, findings []schema.Finding) string {
	has := func(severity schema.Severity) bool {
		return slices.ContainsFunc(findings, func(f schema.Finding) bool { return f.Severity == severity })
	}
	switch {
	case has(schema.Failed) || summary.Int("failed_devices") > 0 || summary.Int("missing_devices") > 0:
		return schema.HealthFailed
	case has(schema.Degraded) || summary.Int("unhealthy_devices") > 0:
		return schema.HealthDegraded
	case summary.Int("unhealthy_devices") == 0:
		return schema.HealthOK
	}
	return ""
}
