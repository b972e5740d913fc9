package cordon

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/nodeslice/nodeslice/internal/cluster/kube"
	"github.com/nodeslice/nodeslice/internal/cluster/taintrule"
	"github.com/nodeslice/nodeslice/internal/schema"
	"github.com/nodeslice/nodeslice/internal/text"
	"github.com/nodeslice/nodeslice/internal/translate"
	"github.com/nodeslice/nodeslice/internal/translate/sliceapi"
)

// node is one node's devices of all drivers, and its cordons.
type node struct {
	api     *taintrule.API
	devices []device
	cordons []taintrule.Rule
	// unknown is set if the cluster has no such Node. Its cordons may still be removed.
	unknown bool
}

type device struct {
	taintrule.Device
	// own has the PCI functions that the device is, and addresses adds those that it is a part of.
	own, addresses []string
	// otherTaints keep it from pods whether or not it is cordoned.
	otherTaints []resourcev1.DeviceTaint
}

func readNode(ctx context.Context, client *kube.Client, name string) (*node, error) {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return nil, fmt.Errorf("%q cannot be a Node's name: give the node first, and then the device", name)
	}
	api, err := taintrule.Find(ctx, client)
	if err != nil {
		return nil, err
	}
	rules, err := api.List(ctx, "")
	if err != nil {
		return nil, err
	}
	n := &node{api: api}
	otherRules := map[string]resourcev1.DeviceTaintRuleSpec{}
	for _, rule := range rules {
		if rule.Name == taintrule.New(name, rule.Device(), nil, resourcev1.DeviceTaint{Key: TaintKey}).Name {
			n.cordons = append(n.cordons, rule)
		} else {
			otherRules[rule.Name] = rule.Spec
		}
	}

	all, err := listSlices(ctx, client, name)
	if err != nil {
		return nil, err
	}
	for _, slice := range slices.Concat(translate.CurrentPools(all)...) {
		for _, d := range sliceapi.WithTaints(&slice, otherRules).Spec.Devices {
			if ptr.Deref(d.NodeName, name) == name {
				n.devices = append(n.devices, newDevice(slice, d))
			}
		}
	}
	if len(n.devices) == 0 {
		n.unknown = apierrors.IsNotFound(client.Get(ctx, kube.Ref{Resource: kube.Nodes(), Name: name}, nil))
	}
	return n, nil
}

// listSlices returns the node's slices, and those without a node whose pool is named
// after it or that have a device on it.
func listSlices(ctx context.Context, client *kube.Client, node string) (all []resourcev1.ResourceSlice, err error) {
	version, err := client.SliceVersion(ctx)
	if err != nil {
		return nil, err
	} else if version == "" {
		return nil, errors.New("the cluster serves no ResourceSlices: DRA is off")
	}
	for _, boundTo := range []string{node, ""} {
		options := metav1.ListOptions{FieldSelector: sliceapi.NodeSelector(version, boundTo)}
		err := client.ListSlices(ctx, version, options, func(slice resourcev1.ResourceSlice) error {
			if boundTo == "" && slice.Spec.Pool.Name != node {
				slice.Spec.Devices = slices.DeleteFunc(slice.Spec.Devices, func(d resourcev1.Device) bool { return ptr.Deref(d.NodeName, "") != node })
			}
			all = append(all, slice)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

func newDevice(slice resourcev1.ResourceSlice, d resourcev1.Device) device {
	functions := sliceapi.FunctionsOf(slice.Spec.Driver, d)
	if slice.Labels[schema.ManagedByLabel] == schema.ManagedBy {
		// The standard attribute cannot hold every address, and none says what a device is a part of.
		functions.Own = append(functions.Own, sliceapi.AddressesIn(d.Attributes[schema.ElemAddress])...)
		for _, element := range []resourcev1.QualifiedName{schema.ElemParent, schema.ElemPhysFn, schema.ElemController} {
			functions.Parents = append(functions.Parents, sliceapi.AddressesIn(d.Attributes[element])...)
		}
	}
	return device{
		Device:      taintrule.Device{Driver: slice.Spec.Driver, Pool: slice.Spec.Pool.Name, Name: d.Name},
		own:         slices.Compact(functions.Own),
		addresses:   slices.Compact(slices.Sorted(slices.Values(functions.All()))),
		otherTaints: slices.DeleteFunc(d.Taints, func(t resourcev1.DeviceTaint) bool { return !sliceapi.Blocks(t) }),
	}
}

// means reports whether the request is about a device with these PCI addresses.
func (r Request) means(d taintrule.Device, addresses []string) bool {
	if r.Driver != "" && !strings.EqualFold(r.Driver, d.Driver) {
		return false
	}
	if address, ok := sliceapi.ParseAddress(r.Device); ok {
		return slices.Contains(addresses, address)
	}
	return r.Device == d.Name || r.Device == d.String()
}

// checkOneDevice refuses a name that several devices have.
func (r Request) checkOneDevice(found []string) error {
	if _, byAddress := sliceapi.ParseAddress(r.Device); byAddress || len(found) < 2 {
		return nil
	}
	return fmt.Errorf("node %s has %d devices named %s: give one of %s", r.Node, len(found), r.Device, strings.Join(found, ", "))
}

// find returns the published devices that a request means, of which there is at least one.
func (n *node) find(r Request) ([]device, error) {
	var found []device
	var fullNames, allNames []string
	for _, d := range n.devices {
		allNames = append(allNames, d.Name)
		if r.means(d.Device, d.addresses) {
			found, fullNames = append(found, d), append(fullNames, d.String())
		}
	}
	switch {
	case len(found) > 0:
		return found, r.checkOneDevice(fullNames)
	case n.unknown:
		return nil, fmt.Errorf("the cluster has no Node %q", r.Node)
	case len(n.devices) == 0:
		return nil, fmt.Errorf("no driver publishes a device on node %s", r.Node)
	}
	problem := fmt.Sprintf("node %s has no device %q", r.Node, r.Device)
	if r.Driver != "" {
		problem += " of the driver " + r.Driver
	} else if nearest := text.Nearest(r.Device, allNames); nearest != "" {
		problem += fmt.Sprintf(" (did you mean %s?)", nearest)
	}
	return nil, fmt.Errorf("%s; `nodeslice get devices --cluster %s` lists them", problem, r.Node)
}

// findCordons returns the cordons that a request means. A device has the addresses that
// it has now, and those that it had when it was cordoned.
func (n *node) findCordons(r Request) ([]taintrule.Rule, error) {
	current := map[taintrule.Device][]string{}
	for _, d := range n.devices {
		current[d.Device] = d.addresses
	}
	var found []taintrule.Rule
	var fullNames []string
	for _, rule := range n.cordons {
		if d := rule.Device(); r.means(d, slices.Concat(rule.Addresses(), current[d])) {
			found, fullNames = append(found, rule), append(fullNames, d.String())
		}
	}
	return found, r.checkOneDevice(fullNames)
}
