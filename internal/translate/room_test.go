package translate

import (
	"maps"
	"reflect"
	"slices"
	"testing"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/input/config"
	"github.com/nodeslice/nodeslice/internal/schema"
	"github.com/nodeslice/nodeslice/internal/translate/sliceapi"
)

// attributesOf translates one instance, checks the way back, and names its attributes.
func attributesOf(t *testing.T, d schema.Device, omit ...string) []string {
	t.Helper()
	translator, err := New(Options{Mapping: config.Mapping{Features: map[string]config.FeatureMapping{d.Feature: {Omit: omit}}}})
	if err != nil {
		t.Fatal(err)
	}
	spec := *nfd.NewNodeFeatureSpec()
	spec.Features.Instances[d.Feature] = nfd.NewInstanceFeatures(nfd.InstanceFeature{Attributes: d.Elements})
	pool := translator.Translate("n", spec, sliceapi.AbilitiesOf(sliceapi.V1))
	if back, _, err := Back(pool.Slices); err != nil || !reflect.DeepEqual(back.Features.Instances, spec.Features.Instances) {
		t.Errorf("the way back gave %v, %v", back.Features.Instances, err)
	}
	var names []string
	device := pool.Slices[0].Spec.Devices[0]
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(device.Attributes)), maps.Keys(device.Capacity)) {
		names = append(names, string(name))
	}
	slices.Sort(names)
	return names
}

func TestFailingAndLateElementsPushNothingOff(t *testing.T) {
	for _, name := range []string{schema.Accelerator, schema.NIC, schema.PCI} {
		feature, _ := schema.Hardware().Feature(name, schema.Instances)
		for _, d := range feature.Fullest() {
			d.SetHealth(schema.HealthFailed, schema.CheckGone)
			failed := slices.DeleteFunc(attributesOf(t, d), func(name string) bool { return name == schema.ElemHealthReason })
			d.SetHealth(schema.HealthOK, "")
			healthy := attributesOf(t, d)
			if !slices.Equal(failed, healthy) {
				t.Errorf("%s: a failed device has %v, a healthy one %v", name, failed, healthy)
			}
			for _, late := range d.LateElements() {
				delete(d.Elements, late)
			}
			for _, released := range attributesOf(t, d) {
				if !slices.Contains(healthy, released) {
					t.Errorf("%s: a late element pushed %s off", name, released)
				}
			}
		}
	}
}

func TestLateElementsTakeTheRoomInOrder(t *testing.T) {
	feature, _ := schema.Hardware().Feature(schema.Accelerator, schema.Instances)
	h100 := feature.Fullest()[0]
	h100.SetHealth(schema.HealthFailed, schema.CheckGone)
	order := []string{"health_reason", "nominal_memory_bytes", "compute_capability", "architecture", "memory_bytes"}
	omit := []string{"vendor_name", "sriov_numvfs", "iommu_group"}
	for omitted := range len(omit) + 1 {
		names := attributesOf(t, h100, omit[:omitted]...)
		for place, element := range order {
			if got, want := slices.Contains(names, element), place < 2+omitted; got != want {
				t.Errorf("with %d omitted, %s is on the device: %v, want %v", omitted, element, got, want)
			}
		}
	}
}
