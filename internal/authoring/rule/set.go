// Package rule runs NodeFeatureRules and NodeFeatureGroups as nfd-master does, on
// NFD's own engine, and says why a rule did not match.
package rule

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/input/manifest"
)

// The kinds of object that hold rules.
const (
	KindRule  = "NodeFeatureRule"
	KindGroup = "NodeFeatureGroup"
)

// Object is a NodeFeatureRule or a NodeFeatureGroup, whose rules are rules with
// no output but vars.
type Object struct {
	Kind, Namespace, Name string
	Rules                 []nfd.Rule
	// Source is the document that held the object, or nil if a cluster did.
	Source *manifest.Document
	// Problems is what did not decode. Rules holds the rest.
	Problems []manifest.Problem
}

// ID tells an object from all others in a cluster.
func (o Object) ID() string { return o.Kind + "/" + o.Namespace + "/" + o.Name }

// Read returns the objects in files and directories, as written and in the order
// written. Objects of other kinds are passed over, as a repository holds many.
func Read(paths []string, stdin io.Reader) ([]Object, error) {
	var objects []Object
	err := manifest.Read(paths, stdin, func(doc *manifest.Document) error {
		o := Object{Kind: doc.Kind, Name: doc.Name, Source: doc}
		switch {
		case doc.Kind == KindRule:
			var v nfd.NodeFeatureRule
			o.Problems = doc.Check(&v)
			o.Rules = v.Spec.Rules
		case doc.Kind == KindGroup:
			var v nfd.NodeFeatureGroup
			o.Problems = doc.Check(&v)
			o.Namespace = v.Namespace
			for _, r := range v.Spec.Rules {
				o.Rules = append(o.Rules, nfd.Rule{Name: r.Name, Vars: r.Vars, VarsTemplate: r.VarsTemplate, MatchFeatures: r.MatchFeatures, MatchAny: r.MatchAny})
			}
		case strings.HasPrefix(doc.APIVersion, nfd.SchemeGroupVersion.Group+"/") && doc.Kind != "NodeFeature":
			return doc.Errorf("unknown kind: want %s or %s", KindRule, KindGroup)
		default:
			return nil
		}
		objects = append(objects, o)
		return nil
	})
	if err == nil && len(objects) == 0 {
		err = fmt.Errorf("no %s or %s in %s", KindRule, KindGroup, strings.Join(paths, ", "))
	}
	return objects, err
}

// Ordered returns objects in the order in which nfd-master runs them, rules before
// groups. Objects with one ID stay in the order given.
func Ordered(objects []Object) []Object {
	return slices.SortedStableFunc(slices.Values(objects), func(a, b Object) int {
		return cmp.Or(cmp.Compare(b.Kind, a.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Namespace, b.Namespace))
	})
}

// Applied returns, in order, what a cluster holds once the objects have been
// applied in turn.
func Applied(objects []Object) []Object {
	latestFirst := Ordered(objects)
	slices.Reverse(latestFirst)
	return Ordered(slices.CompactFunc(latestFirst, func(a, b Object) bool { return a.ID() == b.ID() }))
}

// Ops lists the ops that the CRD accepts.
func Ops() []nfd.MatchOp {
	return []nfd.MatchOp{
		nfd.MatchIn, nfd.MatchNotIn, nfd.MatchInRegexp, nfd.MatchExists, nfd.MatchDoesNotExist, nfd.MatchIsTrue, nfd.MatchIsFalse,
		nfd.MatchGt, nfd.MatchGe, nfd.MatchLt, nfd.MatchLe, nfd.MatchGtLt, nfd.MatchGeLe,
	}
}

// Compares reports whether an op compares numbers or versions.
func Compares(op nfd.MatchOp) bool {
	return slices.Contains([]nfd.MatchOp{nfd.MatchGt, nfd.MatchGe, nfd.MatchLt, nfd.MatchLe, nfd.MatchGtLt, nfd.MatchGeLe}, op)
}

// Expressions yields a term's matchExpressions, sorted by element.
func Expressions(term nfd.FeatureMatcherTerm) iter.Seq2[string, *nfd.MatchExpression] {
	return func(yield func(string, *nfd.MatchExpression) bool) {
		if term.MatchExpressions == nil {
			return
		}
		for _, element := range slices.Sorted(maps.Keys(*term.MatchExpressions)) {
			if !yield(element, (*term.MatchExpressions)[element]) {
				return
			}
		}
	}
}

// Terms returns the terms of matchFeatures, then those of each matchAny branch.
func Terms(r nfd.Rule) []nfd.FeatureMatcherTerm {
	terms := slices.Clone(r.MatchFeatures)
	for _, branch := range r.MatchAny {
		terms = append(terms, branch.MatchFeatures...)
	}
	return terms
}

// Accepted says why kubectl or the API server would refuse the object.
func (o Object) Accepted() error {
	if o.Source == nil {
		return nil
	}
	if len(o.Problems) > 0 {
		return o.Source.Errorf("%w", o.Problems[0])
	}
	if err := o.check(); err != nil {
		return o.Source.Errorf("%w; rule lint says more", err)
	}
	return nil
}

func (o Object) check() error {
	switch {
	case o.Source.APIVersion != nfd.SchemeGroupVersion.String():
		return fmt.Errorf("apiVersion must be %s", nfd.SchemeGroupVersion)
	case len(validation.IsDNS1123Subdomain(o.Name)) > 0:
		return errors.New("metadata.name is missing or not a legal name")
	}
	known := func(e *nfd.MatchExpression) bool { return e != nil && slices.Contains(Ops(), e.Op) }
	for _, r := range o.Rules {
		for _, term := range Terms(r) {
			if term.MatchName != nil && !known(term.MatchName) {
				return fmt.Errorf("rule %q: matchName has an unknown op or none", r.Name)
			}
			for element, e := range Expressions(term) {
				if !known(e) {
					return fmt.Errorf("rule %q: %s has an unknown op or none", r.Name, element)
				}
			}
		}
	}
	return nil
}
