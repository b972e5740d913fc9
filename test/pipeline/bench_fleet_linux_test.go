package pipeline_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/host/exports"
	"github.com/nodeslice/nodeslice/internal/input/config"
	"github.com/nodeslice/nodeslice/internal/input/inventory"
	"github.com/nodeslice/nodeslice/internal/input/manifest"
	"github.com/nodeslice/nodeslice/internal/machine/probe"
	"github.com/nodeslice/nodeslice/internal/schema"
	"github.com/nodeslice/nodeslice/internal/testing/machinetest"
	"github.com/nodeslice/nodeslice/test/rig"
)

// BenchmarkGetAndReport runs get and report, as whole processes, on one JSON List of 500 nodes
// and on one of 5,000. It also sets them against jq .kind, which only parses the file.
func BenchmarkGetAndReport(b *testing.B) {
	binary, node := rig.Nodeslice(b), fleetNodes(b)
	small, large := writeList(b, "json", 500, node), writeList(b, "json", 5000, node)
	for _, test := range []struct {
		name string
		args []string
	}{
		{"get-gpus", []string{"get", "gpus"}},
		{"get-nodes", []string{"get", "nodes", "--count-by", "product,health"}},
		{"get-pci-json", []string{"get", "pci", "-o", "json"}},
		{"report", []string{"report"}},
	} {
		b.Run(test.name, func(b *testing.B) {
			for b.Loop() {
				jqTime, _ := timeProcess(b, "jq", ".kind", small)
				smallTime, _ := timeProcess(b, binary, append(test.args, small)...)
				largeTime, peak := timeProcess(b, binary, append(test.args, large)...)
				b.ReportMetric(smallTime.Seconds(), "s/500-nodes")
				b.ReportMetric(largeTime.Seconds(), "s/5000-nodes")
				b.ReportMetric(float64(largeTime)/float64(smallTime), "growth")
				b.ReportMetric(peak, "peak-MiB")
				b.ReportMetric(float64(smallTime)/float64(jqTime), "to-jq")
			}
			b.ReportMetric(float64(len(node(0)))/1024, "KiB/node")
		})
	}
}

// fleetNodes returns the JSON of each node of a fleet of two makes. A node has a probed
// server's features, UUIDs of its own, and a kernel's features as nfd-worker gives them.
// One in 101 has lost a GPU.
func fleetNodes(b *testing.B) func(i int) string {
	machinetest.UseNames(b)
	var makes []nfd.NodeFeatureSpec
	for _, name := range []string{"gpu-server", "amd-server"} {
		spec := nodeOf40KiB().Spec
		inventory.Overlay(&spec, probeAll(b, machinetest.Dir(b, name)))
		makes = append(makes, spec)
	}
	return func(i int) string {
		spec := makes[i%len(makes)].DeepCopy()
		accelerators := spec.Features.Instances[schema.Accelerator].Elements
		for n, accelerator := range accelerators {
			accelerator.Attributes[schema.ElemUUID] = fmt.Sprintf("GPU-%08x-%d", i, n)
		}
		if i%101 == 100 {
			spec.Features.Instances[schema.Accelerator] = nfd.NewInstanceFeatures(accelerators[1:]...)
		}
		var out bytes.Buffer
		rig.Check(b, manifest.Write(&out, "json", inventory.NodeFeature(fmt.Sprint("node-", i), rig.Namespace, *spec)))
		return out.String()
	}
}

// probeAll is probe --all.
func probeAll(b *testing.B, machine string) nfd.NodeFeatureSpec {
	root, err := exports.Open(machine)
	rig.Check(b, err)
	cfg := config.Default()
	cfg.Probe.All = true
	outcome, err := probe.Machine(b.Context(), root, cfg)
	rig.Check(b, err)
	return outcome.Spec
}

func timeProcess(b *testing.B, program string, args ...string) (elapsed time.Duration, peakMiB float64) {
	cmd := exec.Command(program, args...)
	cmd.Stderr = os.Stderr
	start := time.Now()
	rig.Check(b, cmd.Run())
	return time.Since(start), float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
}
