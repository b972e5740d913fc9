// Package lint finds the mistakes in NodeFeatureRules and NodeFeatureGroups that
// a cluster would refuse, or accept in silence.
package lint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/authoring/rule"
	"github.com/nodeslice/nodeslice/internal/authoring/rule/guard"
	"github.com/nodeslice/nodeslice/internal/text"
)

// The severities of findings.
const (
	Error   = "error"
	Warning = "warning"
)

// Finding is one mistake. Its JSON form is public.
type Finding struct {
	File     string `json:"file"`
	Line     int    `json:"line"`
	Severity string `json:"severity"`
	// Check names the kind of mistake.
	Check   string `json:"check"`
	Text    string `json:"text"`
	Message string `json:"message"`
	Fix     string `json:"fix"`
}

// linter holds what is known while the rules are read in the order they run.
type linter struct {
	catalog  *Catalog
	master   rule.Master
	regexps  guard.Regexps
	findings []Finding
	// taints names the last rule to set each taint.
	taints map[string]string

	object rule.Object
	// earlier holds the keys that rule.matched can have by now, and all those that
	// it can have at the end.
	earlier, all *keys
}

// Lint checks objects as one set. Those without a source, which are in the cluster
// already, only serve back-references.
func Lint(objects []rule.Object, catalog *Catalog, master rule.Master) []Finding {
	l := &linter{catalog: catalog, master: master, findings: []Finding{}, taints: map[string]string{}}
	ordered := rule.Ordered(objects)
	shared, sharedAll := newKeys(), newKeys()
	for _, o := range ordered {
		if o.Kind == rule.KindRule {
			sharedAll.add(o.Rules...)
		}
	}
	for i, o := range ordered {
		l.object, l.earlier, l.all = o, shared, sharedAll
		if o.Kind == rule.KindGroup {
			l.earlier, l.all = newKeys(), newKeys()
			l.all.add(o.Rules...)
		}
		replaced := i+1 < len(ordered) && ordered[i+1].ID() == o.ID()
		switch {
		case o.Source != nil:
			root := place{node: o.Source.Node, line: o.Source.Node.Line}
			if replaced && o.Name != "" {
				l.warn(root.field("metadata").field("name"), "duplicate", "give each object its own name",
					"another %s of this name, in %s, replaces this one", o.Kind, ordered[i+1].Source.File)
			}
			l.checkObject(root)
		case !replaced:
			l.earlier.add(o.Rules...)
		}
	}
	slices.SortStableFunc(l.findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return slices.Compact(l.findings)
}

func (l *linter) checkObject(root place) {
	o := l.object
	for _, p := range o.Problems {
		fix := "correct " + p.Path.String()
		if strings.Contains(p.Path.String(), ".matchExpressions") {
			fix = `write matchExpressions as a mapping, such as vendor: {op: In, value: ["10de"]}`
		}
		l.findings = append(l.findings, Finding{o.Source.File, p.Line, Error, "syntax", text.Cut(cmp.Or(p.Text, p.Path.String()), maxText), p.Message, cmp.Or(p.Fix, fix)})
	}
	if want := nfd.SchemeGroupVersion.String(); o.Source.APIVersion != want {
		l.fail(root.field("apiVersion"), "syntax", "write apiVersion: "+want, "a %s has no such version", o.Kind)
	}
	if len(validation.IsDNS1123Subdomain(o.Name)) > 0 {
		l.fail(root.field("metadata").field("name"), "syntax", "use lower-case letters, digits, '-' and '.'", "metadata.name is missing or not a legal name")
	}
	list := "rules"
	if o.Kind == rule.KindGroup {
		list = "featureGroupRules"
	}
	at := root.field("spec").field(list)
	if o.Rules == nil && len(o.Problems) == 0 {
		l.fail(at, "syntax", "list the rules under spec."+list, "spec.%s is missing", list)
	}
	for i, r := range o.Rules {
		l.checkRule(at.item(i), r)
		l.earlier.add(r)
	}
}

func (l *linter) checkRule(at place, r nfd.Rule) {
	if !at.field("name").present() {
		l.fail(at, "syntax", "add name: and a few words", "the rule has no name")
	}
	// A misspelt field has been reported, and is the likely cause of these.
	if len(l.object.Problems) == 0 {
		if len(r.MatchFeatures)+len(r.MatchAny) == 0 {
			l.warn(at, "matches-all", "add matchFeatures or matchAny", "the rule has no terms, so it matches every node")
		}
		output := len(r.Labels) + len(r.LabelsTemplate) + len(r.Annotations) + len(r.Taints) + len(r.ExtendedResources) + len(r.Vars) + len(r.VarsTemplate)
		if output == 0 && l.object.Kind == rule.KindRule {
			l.warn(at, "no-output", "add labels, annotations, taints, extendedResources or vars", "the rule has no output")
		}
	}
	l.checkTerms(at.field("matchFeatures"), r.MatchFeatures)
	for i, branch := range r.MatchAny {
		terms := at.field("matchAny").item(i).field("matchFeatures")
		switch {
		case !terms.present():
			l.fail(terms, "syntax", "put the branch's terms under matchFeatures", "a matchAny branch needs matchFeatures")
		case len(branch.MatchFeatures) == 0:
			l.warn(terms, "matches-all", "add a term, or remove the branch", "the branch has no terms, so it matches every node")
		}
		l.checkTerms(terms, branch.MatchFeatures)
	}
	l.checkTemplate(at.field("labelsTemplate"), r, r.LabelsTemplate, true)
	l.checkTemplate(at.field("varsTemplate"), r, r.VarsTemplate, false)
	l.checkOutput(at, r)
}

func (l *linter) fail(at place, check, fix, format string, args ...any) {
	l.report(Error, at, check, fix, format, args...)
}

func (l *linter) warn(at place, check, fix, format string, args ...any) {
	l.report(Warning, at, check, fix, format, args...)
}

func (l *linter) report(severity string, at place, check, fix, format string, args ...any) {
	l.findings = append(l.findings, Finding{l.object.Source.File, at.line, severity, check, at.text(), fmt.Sprintf(format, args...), fix})
}
