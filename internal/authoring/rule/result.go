package rule

import (
	corev1 "k8s.io/api/core/v1"
)

// Result is what nfd-master would make of one node. Its JSON form is public.
type Result struct {
	Name              string            `json:"name"`
	Labels            map[string]string `json:"labels"`
	Annotations       map[string]string `json:"annotations"`
	Taints            []corev1.Taint    `json:"taints"`
	ExtendedResources map[string]string `json:"extendedResources"`
	// Rules has one entry for each rule, in the order in which they ran.
	Rules []Outcome `json:"rules"`
	// Groups names the NodeFeatureGroups that the node is in.
	Groups  []string  `json:"groups,omitempty"`
	Dropped []Dropped `json:"dropped,omitempty"`
	// Changes is set where the Node as it is now is known.
	Changes []Change `json:"changes,omitempty"`

	// unwritten lists the kinds of output that a refused request leaves as they are.
	unwritten []string
}

// Outcome is what one rule did on one node. Its output is as the rule wrote it,
// before prefixing, @ values and filtering.
type Outcome struct {
	Kind    string `json:"kind"`
	Object  string `json:"object"`
	Name    string `json:"name"`
	Matched bool   `json:"matched"`
	// Error is why the rule failed. A rule that fails has no output.
	Error string `json:"error,omitempty"`
	// Why holds the term that did not match: one, or one for each matchAny branch.
	Why []Miss `json:"why,omitempty"`

	Labels            map[string]string `json:"labels,omitempty"`
	Annotations       map[string]string `json:"annotations,omitempty"`
	Taints            []corev1.Taint    `json:"taints,omitempty"`
	ExtendedResources map[string]string `json:"extendedResources,omitempty"`
	Vars              map[string]string `json:"vars,omitempty"`
}

// The kinds of output, in Dropped and Change.
const (
	Label      = "label"
	Annotation = "annotation"
	Taint      = "taint"
	Resource   = "extendedResource"
)

// Dropped is output that does not reach the Node.
type Dropped struct {
	Kind   string `json:"kind"`
	Key    string `json:"key"`
	Value  string `json:"value"`
	Reason string `json:"reason"`
}

// TaintKey returns "key:effect", which is what tells one taint from another.
func TaintKey(t corev1.Taint) string { return t.Key + ":" + string(t.Effect) }

// TaintMap returns the values of taints by TaintKey.
func TaintMap(taints []corev1.Taint) map[string]string {
	byKey := make(map[string]string, len(taints))
	for _, t := range taints {
		byKey[TaintKey(t)] = t.Value
	}
	return byKey
}
