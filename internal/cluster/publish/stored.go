package publish

import (
	"context"
	"fmt"

	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/input/inventory"
)

// Stored is what a server holds of one node: nodeslice's NodeFeature in any namespace,
// and the driver's slices.
type Stored struct {
	Features []nfd.NodeFeature
	Slices   []resourcev1.ResourceSlice
}

// Read returns a node's objects of the kinds that are published.
func (p *Publisher) Read(ctx context.Context, node string) (stored Stored, err error) {
	if p.Features {
		stored.Features, err = p.readFeatures(ctx, inventory.ObjectName(node), new(Report))
	}
	if err == nil && p.SliceVersion != "" {
		err = p.listSlices(ctx, node, func(slice resourcev1.ResourceSlice) error {
			stored.Slices = append(stored.Slices, slice)
			return nil
		})
	}
	return stored, err
}

// readFeatures returns the NodeFeatures that have a name, in any namespace.
func (p *Publisher) readFeatures(ctx context.Context, name string, report *Report) (features []nfd.NodeFeature, err error) {
	err = p.listFeatures(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + name}, report, func(object nfd.NodeFeature) error {
		features = append(features, object)
		return nil
	})
	return features, err
}

// CheckNamespace fails if there is a NodeFeature in another namespace than the one given.
func (s Stored) CheckNamespace(namespace string) error {
	for _, object := range s.Features {
		if object.Namespace != namespace {
			return fmt.Errorf("%s %s already exists in the namespace %[3]s, and nfd-master would count every device twice; "+
				"use --namespace %[3]s, or first run unpublish --namespace %[3]s", NodeFeature, object.Name, object.Namespace)
		}
	}
	return nil
}

// Versions returns the objects' resource versions, by name.
func (s Stored) Versions() map[string]string {
	versions := map[string]string{}
	for _, object := range s.Features {
		versions[object.Name] = object.ResourceVersion
	}
	for _, slice := range s.Slices {
		versions[slice.Name] = slice.ResourceVersion
	}
	return versions
}

// UpdateVersions applies the report's changes to a result of Stored.Versions.
func (r Report) UpdateVersions(versions map[string]string) {
	for _, change := range r.Changes {
		if change.Action == Deleted {
			delete(versions, change.Name)
		} else {
			versions[change.Name] = change.ResourceVersion
		}
	}
}
