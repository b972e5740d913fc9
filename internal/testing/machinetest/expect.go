package machinetest

import (
	"testing"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/source"
)

// Discover runs one source on a machine, and returns its features and notes.
func Discover(t testing.TB, s source.Source, dir string) (features nfd.Features, notes []string) {
	t.Helper()
	root, err := source.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	host := source.NewHost(t.Context(), root)
	host.Note = func(note string) { notes = append(notes, note) }
	if features, err = s.Discover(t.Context(), host); err != nil {
		t.Fatal(err)
	}
	return features, notes
}

// Want is some of the elements of a feature. An empty value must be absent.
type Want map[string]string

// Check compares the elements that are wanted, and ignores the rest.
func (want Want) Check(t testing.TB, elements map[string]string) {
	t.Helper()
	for name, value := range want {
		if got, present := elements[name]; got != value || present && value == "" {
			t.Errorf("%s is %q, want %q, in %v", name, got, value, elements)
		}
	}
}

// CheckInstances wants exactly these instances, in order.
func CheckInstances(t testing.TB, set nfd.InstanceFeatureSet, wants ...Want) {
	t.Helper()
	if len(set.Elements) != len(wants) {
		t.Fatalf("%d instances, want %d: %v", len(set.Elements), len(wants), set.Elements)
	}
	for i, want := range wants {
		want.Check(t, set.Elements[i].Attributes)
	}
}
