package inventory

import (
	"errors"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/input/manifest"
	"github.com/nodeslice/nodeslice/internal/translate/sliceapi"
)

// OpenShiftAPIVersion is where OpenShift's NFD operator has NFD's kinds.
const OpenShiftAPIVersion = "nfd.openshift.io/v1alpha1"

// AddDocument adds a NodeFeature, a ResourceSlice of any version, or the bare
// features that `nfd export features` prints. It passes over unrelated objects.
// defaultNode names the node of features that do not say.
func (inv *Inventory) AddDocument(doc *manifest.Document, defaultNode func() (string, error)) error {
	has := func(key string) bool { return manifest.Field(doc.Node, key) != nil }
	group, _, _ := strings.Cut(doc.APIVersion, "/")
	switch {
	case doc.Kind == "NodeFeature":
		return inv.addFeatureDocument(doc, defaultNode)
	case doc.Kind == sliceapi.Kind && (group == resourcev1.GroupName || !strings.Contains(group, ".")):
		return inv.addSliceDocument(doc)
	case doc.Kind == "" && (has("spec") || group == nfd.SchemeGroupVersion.Group || group == resourcev1.GroupName):
		return doc.Errorf("no kind")
	case doc.Kind == "" && (has("flags") || has("attributes") || has("instances")):
		var object nfd.NodeFeature
		if err := doc.Decode(&object.Spec.Features); err != nil {
			return err
		}
		return inv.addUnlabelled(doc, object, defaultNode)
	}
	// No other kind of these groups has these fields, so the kind is misspelt.
	switch spec := manifest.Field(doc.Node, "spec"); {
	case group == nfd.SchemeGroupVersion.Group && manifest.Field(spec, "features") != nil:
		return doc.Errorf("unknown kind %q; did you mean NodeFeature?", doc.Kind)
	case group == resourcev1.GroupName && (manifest.Field(spec, "pool") != nil || has("namedResources")):
		return doc.Errorf("unknown kind %q; did you mean %s?", doc.Kind, sliceapi.Kind)
	}
	return nil
}

func (inv *Inventory) addFeatureDocument(doc *manifest.Document, defaultNode func() (string, error)) error {
	if want := nfd.SchemeGroupVersion.String(); doc.APIVersion != want && doc.APIVersion != OpenShiftAPIVersion {
		return doc.Errorf("unknown apiVersion %q (want %s)", doc.APIVersion, want)
	}
	var object nfd.NodeFeature
	if err := doc.Decode(&object); err != nil {
		return err
	}
	if manifest.Field(doc.Node, "spec") == nil {
		return doc.Errorf("no spec")
	}
	node, ok := object.Labels[nfd.NodeFeatureObjNodeNameLabel]
	if !ok {
		return inv.addUnlabelled(doc, object, defaultNode)
	}
	return inv.addChecked(doc, node, object)
}

// addUnlabelled adds features that have no node-name label.
func (inv *Inventory) addUnlabelled(doc *manifest.Document, object nfd.NodeFeature, defaultNode func() (string, error)) error {
	node := strings.TrimSuffix(object.Name, nameSuffix)
	if node != "" {
		note := doc.Errorf("no label %s, without which NFD ignores it; taking it for node %s", nfd.NodeFeatureObjNodeNameLabel, node)
		inv.Notes = append(inv.Notes, note.Error())
		return inv.addChecked(doc, node, object)
	}
	node, err := defaultNode()
	if err != nil {
		return doc.Errorf("%w", err)
	}
	object.Name = node // as nfd-worker would call it
	return inv.addChecked(doc, node, object)
}

func (inv *Inventory) addChecked(doc *manifest.Document, node string, object nfd.NodeFeature) error {
	if !IsNodeName(node) {
		return doc.Errorf("%q cannot be a Node's name; set the label %s to a lower-case DNS name", node, nfd.NodeFeatureObjNodeNameLabel)
	}
	if err := inv.AddFeature(node, object); err != nil {
		return doc.Errorf("%w", err)
	}
	return nil
}

func (inv *Inventory) addSliceDocument(doc *manifest.Document) error {
	var decodeErr error // names the document already
	slice, err := sliceapi.Decode(doc.APIVersion, func(target any) error {
		decodeErr = doc.Decode(target)
		return decodeErr
	})
	if decodeErr != nil {
		return decodeErr
	}
	if err == nil && slice.Spec.Driver == "" {
		err = errors.New("no driver")
	}
	if err == nil {
		err = inv.AddSlice(slice)
	}
	if err != nil {
		return doc.Errorf("%w", err)
	}
	return nil
}

// IsNodeName reports whether a Node can have a name.
func IsNodeName(name string) bool { return len(validation.IsDNS1123Subdomain(name)) == 0 }
