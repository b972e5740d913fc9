// Package taintrule reads and writes nodeslice's DeviceTaintRules, each of which taints
// one device of any driver. The fields that it uses are the same in every version.
package taintrule

import (
	"context"
	"errors"
	"fmt"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/nodeslice/nodeslice/internal/cluster/kube"
	names "github.com/nodeslice/nodeslice/internal/schema"
	"github.com/nodeslice/nodeslice/internal/text"
	"github.com/nodeslice/nodeslice/internal/translate/sliceapi"
)

// Kind is the kind as --only and messages spell it.
const Kind = "devicetaintrule"

const (
	// nodeLabel lets a node's rules be listed and watched. They have no field to select by.
	nodeLabel = "nodeslice.dev/node"
	// addressAnnotation ties a rule to the hardware while no slice lists its device.
	addressAnnotation = "nodeslice.dev/pci-addresses"
)

// ErrNotServed says that a cluster has no DeviceTaintRules.
var ErrNotServed = errors.New("the cluster has no DeviceTaintRules, which are on by default from Kubernetes 1.37")

// Device names a device of any driver.
type Device struct{ Driver, Pool, Name string }

// String spells the device as Kubernetes' own messages do.
func (d Device) String() string { return d.Driver + "/" + d.Pool + "/" + d.Name }

// Rule is a DeviceTaintRule without its status.
type Rule struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              resourcev1.DeviceTaintRuleSpec `json:"spec"`
}

// New returns the rule that puts a taint on a node's device, which has these PCI
// addresses. There is one name for each device and key of a taint. It starts with the
// node's, which the admission policy demands of an agent.
func New(node string, device Device, addresses []string, taint resourcev1.DeviceTaint) Rule {
	name := node + "-nodeslice-" + text.DNSLabel(device.Driver+"-"+device.Name)
	var rule Rule
	rule.Name = text.WithHash(name, "-", node+" "+device.String()+" "+taint.Key, validation.DNS1123SubdomainMaxLength)
	rule.Labels = map[string]string{names.ManagedByLabel: names.ManagedBy, nodeLabel: labelOf(node)}
	if len(addresses) > 0 {
		rule.Annotations = map[string]string{addressAnnotation: strings.Join(addresses, " ")}
	}
	rule.Spec.DeviceSelector = &resourcev1.DeviceTaintSelector{Driver: &device.Driver, Pool: &device.Pool, Device: &device.Name}
	rule.Spec.Taint = taint
	return rule
}

// Device returns what the rule selects. A part that it leaves open is empty.
func (r Rule) Device() Device {
	s := ptr.Deref(r.Spec.DeviceSelector, resourcev1.DeviceTaintSelector{})
	return Device{ptr.Deref(s.Driver, ""), ptr.Deref(s.Pool, ""), ptr.Deref(s.Device, "")}
}

// Addresses returns the PCI addresses that the device had when the rule was written.
func (r Rule) Addresses() []string { return strings.Fields(r.Annotations[addressAnnotation]) }

// Satisfies reports whether a stored rule says all that a wanted one does.
func (r Rule) Satisfies(wanted Rule) bool {
	taint := r.Spec.Taint
	taint.TimeAdded = wanted.Spec.Taint.TimeAdded // the server sets it
	return r.Device() == wanted.Device() && taint == wanted.Spec.Taint && r.Annotations[addressAnnotation] == wanted.Annotations[addressAnnotation]
}

// Selector is the label selector for nodeslice's rules on one node or, if node is empty, on all.
func Selector(node string) string {
	if node == "" {
		return nodeLabel
	}
	return nodeLabel + "=" + labelOf(node)
}

func labelOf(node string) string {
	if len(node) <= validation.LabelValueMaxLength {
		return node
	}
	return text.WithHash(node, "-", node, validation.LabelValueMaxLength)
}

// API is a server's DeviceTaintRules.
type API struct {
	Resource schema.GroupVersionResource
	client   *kube.Client
}

// Find returns the newest version that a server has, or ErrNotServed.
func Find(ctx context.Context, client *kube.Client) (*API, error) {
	for _, version := range []string{sliceapi.V1, sliceapi.V1beta2, sliceapi.V1alpha3} {
		resource := schema.GroupVersionResource{Group: resourcev1.GroupName, Version: version, Resource: "devicetaintrules"}
		if served, err := client.Serves(ctx, resource); err != nil {
			return nil, err
		} else if served {
			return &API{resource, client}, nil
		}
	}
	return nil, ErrNotServed
}

// Caveat is empty where rules are on by default. Elsewhere a server can store a rule
// that nothing follows, and a client cannot tell.
func (a *API) Caveat() string {
	if a.Resource.Version == sliceapi.V1 {
		return ""
	}
	return "DeviceTaintRules are " + a.Resource.Version + " here: they work only if the scheduler and the controller manager have the feature gate DRADeviceTaints on, and from 1.35 also DRADeviceTaintRules"
}

// List returns the rules that a label selector picks.
func (a *API) List(ctx context.Context, selector string) (rules []Rule, err error) {
	err = kube.List(ctx, a.client, a.Resource, "", metav1.ListOptions{LabelSelector: selector}, func(rule Rule) error {
		rules = append(rules, rule)
		return nil
	})
	return rules, err
}

// Ref names a rule.
func (a *API) Ref(rule Rule) kube.Ref { return kube.Ref{Resource: a.Resource, Name: rule.Name} }

// Apply creates or updates a rule.
func (a *API) Apply(ctx context.Context, w kube.Write, rule Rule) error {
	rule.APIVersion, rule.Kind = a.Resource.GroupVersion().String(), "DeviceTaintRule"
	if err := a.client.Apply(ctx, w, a.Ref(rule), rule, nil); err != nil {
		return fmt.Errorf("tainting %s: %w", rule.Device(), err)
	}
	return nil
}

// Delete removes a stored rule, which may have gone already.
func (a *API) Delete(ctx context.Context, w kube.Write, rule Rule) error {
	if err := a.client.Delete(ctx, w, a.Ref(rule), rule.UID); err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("removing the taint of %s: %w", rule.Device(), err)
	}
	return nil
}
