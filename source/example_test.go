package source_test

import (
	"context"
	"fmt"
	"log"
	"path"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/source"
)

// clocks is a source of one feature, acme.clock, with an instance for each PTP
// hardware clock. The domain hw is nodeslice's own.
type clocks struct{}

func (clocks) Name() string { return "clock" }

func (clocks) Discover(_ context.Context, host *source.Host) (nfd.Features, error) {
	const class = "sys/class/ptp"
	var found []source.Elements
	for _, name := range host.List(class) {
		// The setters leave out a value whose file is missing.
		clock := source.Elements{"name": name}
		clock.Text("model", host.String(path.Join(class, name, "clock_name")))
		clock.Int("pins", host.Int(path.Join(class, name, "n_programmable_pins")))
		found = append(found, clock)
	}
	return source.InstanceFeature("acme.clock", found), nil
}

// A source of your own reads a live machine and a capture alike. Put its features in
// a NodeFeature, and `nodeslice translate` and `nodeslice rule test` take them too.
func Example_customSource() {
	root, err := source.Open("testdata/clocks") // "" opens this machine
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	var s source.Source = clocks{}
	features, err := s.Discover(ctx, source.NewHost(ctx, root))
	if err != nil {
		log.Fatal(err)
	}
	for _, clock := range features.Instances["acme.clock"].Elements {
		fmt.Println(clock.Attributes)
	}
	// Output:
	// map[model:mlx5_ptp name:ptp0 pins:2]
	// map[model:KVM virtual PTP name:ptp1]
}
