package claim

import (
	"context"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodeslice/nodeslice/internal/translate/sliceapi"
)

// taintRule is a DeviceTaintRule of any release.
type taintRule struct {
	resourcev1.DeviceTaintRule
	narrowing
}

// narrowing is how a rule of Kubernetes 1.33 or 1.34 can also select devices. Without
// it, such a rule would taint more devices than it does, and often all of them.
type narrowing struct {
	DeviceClassName *string                     `json:"deviceClassName"`
	Selectors       []resourcev1.DeviceSelector `json:"selectors"`
}

func (n narrowing) isSet() bool { return n.DeviceClassName != nil || len(n.Selectors) > 0 }

func decodeTaintRule(version string, unmarshal func(any) error) (*taintRule, error) {
	rule := new(taintRule)
	if version != "v1alpha3" {
		return rule, unmarshal(&rule.DeviceTaintRule)
	}
	var alpha struct {
		metav1.TypeMeta `json:",inline"`
		Metadata        metav1.ObjectMeta `json:"metadata"`
		Spec            struct {
			DeviceSelector *struct {
				resourcev1.DeviceTaintSelector
				narrowing
			} `json:"deviceSelector"`
			Taint resourcev1.DeviceTaint `json:"taint"`
		} `json:"spec"`
		Status resourcev1.DeviceTaintRuleStatus `json:"status"`
	}
	err := unmarshal(&alpha)
	rule.ObjectMeta, rule.Spec.Taint = alpha.Metadata, alpha.Spec.Taint
	if selector := alpha.Spec.DeviceSelector; selector != nil {
		rule.Spec.DeviceSelector, rule.narrowing = &selector.DeviceTaintSelector, selector.narrowing
	}
	return rule, err
}

// setTaintRules takes, of two rules with one name, the later.
func (t *tester) setTaintRules(rules []taintRule) {
	t.rules = map[string]resourcev1.DeviceTaintRuleSpec{}
	for _, rule := range rules {
		delete(t.rules, rule.Name)
		t.narrowedRules = slices.DeleteFunc(t.narrowedRules, func(r taintRule) bool { return r.Name == rule.Name })
		if rule.isSet() {
			t.narrowedRules = append(t.narrowedRules, rule)
		} else {
			t.rules[rule.Name] = rule.Spec
		}
	}
}

// withTaints returns the slice as the scheduler sees it, with the rules' taints.
func (t *tester) withTaints(ctx context.Context, slice *resourcev1.ResourceSlice) *resourcev1.ResourceSlice {
	slice = sliceapi.WithTaints(slice, t.rules)
	for _, rule := range t.narrowedRules {
		tainted := sliceapi.WithTaints(slice, map[string]resourcev1.DeviceTaintRuleSpec{rule.Name: rule.Spec})
		for i, d := range slice.Spec.Devices {
			if !t.narrowsTo(ctx, rule.narrowing, device{Device: &d, driver: slice.Spec.Driver}) {
				tainted.Spec.Devices[i].Taints = d.Taints
			}
		}
		slice = tainted
	}
	return slice
}

// narrowsTo is false for a class that does not exist and for a selector that fails, as
// in the scheduler.
func (t *tester) narrowsTo(ctx context.Context, n narrowing, d device) bool {
	selectors := n.Selectors
	if n.DeviceClassName != nil {
		class, exists := t.classes[*n.DeviceClassName]
		if !exists {
			return false
		}
		selectors = slices.Concat(class.Spec.Selectors, selectors)
	}
	return !slices.ContainsFunc(selectors, func(selector resourcev1.DeviceSelector) bool {
		matches, err := t.selects(ctx, selector, d)
		return err != nil || !matches
	})
}
