package yield

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/schema"
)

func TestFunctionsAndTheirVFsExcludeEachOther(t *testing.T) {
	vfParents := map[string]string{"a-vf0": "a", "a-vf1": "a", "b-vf0": "b", "c-vf0": "c", "d-vf0": "d"}
	others := NewOthers()
	others.Add("one", []string{"a-vf0"}, nil)
	others.Add("two", []string{"b"}, []string{"c"})
	const one, two = "DRA driver one", "DRA driver two"
	if diff := cmp.Diff(Causes{"a": one, "a-vf0": one, "b": two, "b-vf0": two, "c": two}, others.Causes(vfParents)); diff != "" {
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
