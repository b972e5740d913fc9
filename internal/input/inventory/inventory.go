// Package inventory collects NodeFeatures and ResourceSlices by node, from files
// or a cluster, and merges a node's NodeFeatures as nfd-master does.
package inventory

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"
)

// Inventory holds objects as compact JSON, which takes a fifth of the memory of
// their maps, and decodes them on each call. Calls that only read are safe for
// concurrent use.
type Inventory struct {
	// Namespace is nfd-master's, whose objects merge first. If it is empty, the
	// namespace of each node's nfd-worker stands for it.
	Namespace string
	// Notes tell the user what was assumed or passed over.
	Notes []string

	features map[string]map[objectKey][]byte
	slices   map[string]map[objectKey][]byte
}

type objectKey struct{ name, namespace string }

// New returns an empty Inventory.
func New(namespace string) *Inventory {
	return &Inventory{Namespace: namespace, features: map[string]map[objectKey][]byte{}, slices: map[string]map[objectKey][]byte{}}
}

// AddFeature adds a node's NodeFeature.
func (inv *Inventory) AddFeature(node string, object nfd.NodeFeature) error {
	return store(inv.features, node, objectKey{object.Name, object.Namespace}, Normalize(object.Spec))
}

// AddSlice adds a ResourceSlice, without the metadata that only a server sets.
func (inv *Inventory) AddSlice(slice resourcev1.ResourceSlice) error {
	kept := resourcev1.ResourceSlice{TypeMeta: slice.TypeMeta, Spec: slice.Spec}
	kept.Name, kept.GenerateName, kept.Labels, kept.Annotations = slice.Name, slice.GenerateName, slice.Labels, slice.Annotations
	kept.OwnerReferences = slice.OwnerReferences
	delete(kept.Annotations, "kubectl.kubernetes.io/last-applied-configuration")
	node := ptr.Deref(slice.Spec.NodeName, "")
	return store(inv.slices, node, objectKey{name: cmp.Or(slice.Name, fmt.Sprintf("#%09d", len(inv.slices[node])))}, kept)
}

// store takes an object once: a second copy would double its instances.
func store(byNode map[string]map[objectKey][]byte, node string, key objectKey, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if byNode[node] == nil {
		byNode[node] = map[objectKey][]byte{}
	}
	if earlier, ok := byNode[node][key]; ok && !bytes.Equal(earlier, encoded) {
		return fmt.Errorf("an earlier object of node %s has the same name and other content", node)
	}
	byNode[node][key] = encoded
	return nil
}

func decode[T any](encoded []byte) (value T) {
	if err := json.Unmarshal(encoded, &value); err != nil {
		panic(fmt.Errorf("inventory cannot read its own JSON: %w", err))
	}
	return value
}

// Nodes returns, in order, the nodes that have a NodeFeature or a slice.
func (inv *Inventory) Nodes() []string {
	nodes := slices.AppendSeq(inv.FeatureNodes(), maps.Keys(inv.slices))
	slices.Sort(nodes)
	return slices.DeleteFunc(slices.Compact(nodes), func(node string) bool { return node == "" })
}

// FeatureNodes returns, in order, the nodes that have a NodeFeature.
func (inv *Inventory) FeatureNodes() []string { return slices.Sorted(maps.Keys(inv.features)) }

// HasFeatures reports whether a node has a NodeFeature.
func (inv *Inventory) HasFeatures(node string) bool { return inv.features[node] != nil }

// HasSlices reports whether there is any slice.
func (inv *Inventory) HasSlices() bool { return len(inv.slices) > 0 }

// Slices returns a node's slices in name order. Those that are bound to no one
// node are under "".
func (inv *Inventory) Slices(node string) []resourcev1.ResourceSlice {
	var out []resourcev1.ResourceSlice
	for _, key := range slices.SortedFunc(maps.Keys(inv.slices[node]), byName) {
		out = append(out, decode[resourcev1.ResourceSlice](inv.slices[node][key]))
	}
	return out
}

func byName(a, b objectKey) int {
	return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.namespace, b.namespace))
}

// Objects returns a node's NodeFeatures, with only their names and specs, in
// nfd-master's order: its own namespace first, then by name and namespace.
func (inv *Inventory) Objects(node string) []nfd.NodeFeature {
	keys := slices.SortedFunc(maps.Keys(inv.features[node]), byName)
	master := inv.Namespace
	if worker := slices.IndexFunc(keys, func(k objectKey) bool { return k.name == node }); master == "" && worker >= 0 {
		master = keys[worker].namespace
	}
	var first, others []nfd.NodeFeature
	for _, key := range keys {
		object := nfd.NodeFeature{Spec: decode[nfd.NodeFeatureSpec](inv.features[node][key])}
		object.Name, object.Namespace = key.name, key.namespace
		if key.namespace == "" || key.namespace == cmp.Or(master, DefaultNamespace) {
			first = append(first, object)
		} else {
			others = append(others, object)
		}
	}
	return append(first, others...)
}

// Spec merges a node's NodeFeatures: flags are united, a later attribute or label
// wins, and instances are appended.
func (inv *Inventory) Spec(node string) nfd.NodeFeatureSpec {
	objects := inv.Objects(node)
	if len(objects) == 0 {
		return *nfd.NewNodeFeatureSpec()
	}
	merged := objects[0].Spec
	for _, object := range objects[1:] {
		// To nfd-master, a bare key and one with the default prefix are one label.
		for key := range object.Spec.Labels {
			bare := strings.TrimPrefix(key, nfd.FeatureLabelNs+"/")
			delete(merged.Labels, bare)
			delete(merged.Labels, nfd.FeatureLabelNs+"/"+bare)
		}
		object.Spec.MergeInto(&merged)
	}
	return merged
}

// Select drops every node but one. If the input is the NodeFeatures of just one
// other node, they are taken for this one.
func (inv *Inventory) Select(node string) error {
	nodes := inv.Nodes()
	if len(nodes) == 1 && nodes[0] != node && !inv.HasSlices() {
		inv.Notes = append(inv.Notes, fmt.Sprintf("taking the features of node %s for node %s", nodes[0], node))
		inv.features[node] = inv.features[nodes[0]]
	} else if !slices.Contains(nodes, node) {
		return fmt.Errorf("the input has nothing of node %s", node)
	}
	other := func(name string, _ map[objectKey][]byte) bool { return name != node && name != "" }
	maps.DeleteFunc(inv.features, other)
	maps.DeleteFunc(inv.slices, other)
	return nil
}
