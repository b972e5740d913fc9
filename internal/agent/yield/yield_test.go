package yield

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	resourcev1 "k8s.io/api/resource/v1"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/schema"
)

func TestCausesOfASlice(t *testing.T) {
	type attributes = map[resourcev1.QualifiedName]resourcev1.DeviceAttribute
	slice := resourcev1.ResourceSlice{Spec: resourcev1.ResourceSliceSpec{Driver: "gpu.example.com", Devices: []resourcev1.Device{
		{Attributes: attributes{schema.StandardPCIBusID: {StringValue: new("0000:3B:00.0")}}},
		{Attributes: attributes{schema.StandardPCIBusID: {StringValues: []string{"0000:5e:00.0", "0000:5e:00.1"}}}},
		{Attributes: attributes{"serial": {StringValue: new("0000:af:00.0")}}},
	}}}
	const other = "DRA driver gpu.example.com"
	if diff := cmp.Diff(Causes{"0000:3b:00.0": other, "0000:5e:00.0": other, "0000:5e:00.1": other}, OfSlice(slice)); diff != "" {
		t.Error(diff)
	}
}

func TestCausesOfKernelDrivers(t *testing.T) {
	features := *nfd.NewFeatures()
	features.Instances[schema.Accelerator] = nfd.NewInstanceFeatures(
		nfd.InstanceFeature{Attributes: map[string]string{"address": "0000:01:00.0", "driver": "vfio-pci"}},
		nfd.InstanceFeature{Attributes: map[string]string{"address": "0000:02:00.0", "driver": "amdgpu"}},
		nfd.InstanceFeature{Attributes: map[string]string{"address": "0000:03:00.0"}},
	)
	if diff := cmp.Diff(Causes{"0000:01:00.0": "kernel driver vfio-pci"}, OfKernelDrivers(features, []string{"vfio_pci", ""})); diff != "" {
		t.Error(diff)
	}
}

func TestYieldOutlastsItsCause(t *testing.T) {
	const card = "0000:3b:00.0"
	start, ys := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), Yields{}
	for _, step := range []struct {
		minute          int
		cause, rebooted bool
		want            bool
	}{
		{minute: 0, cause: true, want: true},
		{minute: 60, want: true},
		{minute: 69, cause: true, want: true},
		{minute: 71, want: true},
		{minute: 80, want: true},
		{minute: 200, rebooted: true, want: true},
		{minute: 209, want: true},
		{minute: 210, want: false},
	} {
		causes := Causes{}
		if step.cause {
			causes[card] = "DRA driver gpu.example.com"
		}
		if step.rebooted {
			ys.Restart()
		}
		yielded, released := ys.Update(causes, start.Add(time.Duration(step.minute)*time.Minute), 10*time.Minute)
		if _, got := ys[card]; got != step.want {
			t.Fatalf("minute %d: yielded is %v, want %v", step.minute, got, step.want)
		}
		if slices.Contains(yielded, card) != (step.minute == 0) || slices.Contains(released, card) == step.want {
			t.Errorf("minute %d: reported %v as yielded and %v as released", step.minute, yielded, released)
		}
	}
}
