package render_test

import (
	"strings"
	"testing"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/machine/render"
	"github.com/nodeslice/nodeslice/internal/testing/machinetest"
	"github.com/nodeslice/nodeslice/internal/testing/spectest"
)

// nestedSwitches has a switch with two more below it. GPUs 0 and 1 are below the
// first, and GPU 2 below the second. GPU 3 is on another port of the same root, GPU 4
// on another root, GPU 5 on the other NUMA node, and GPU 6 on no known node.
const nestedSwitches = `
-- sys/devices/system/node/node{0|1}/ --
cpulist = {0-3|4-7}
-- sys/devices/system/cpu/ --
online = 0-7
-- sys/devices/pci0000:10/0000:10:01.0{|/0000:11:00.0}/ --
@ /sys/bus/pci/devices
class = 0x060400
-- sys/devices/pci0000:10/0000:10:01.0/0000:11:00.0/0000:12:00.0{|/0000:13:00.0|/0000:13:00.0/0000:14:00.0|/0000:13:00.0/0000:14:01.0}/ --
@ /sys/bus/pci/devices
class = 0x060400
-- sys/devices/pci0000:10/0000:10:01.0/0000:11:00.0/0000:12:01.0{|/0000:17:00.0|/0000:17:00.0/0000:18:00.0}/ --
@ /sys/bus/pci/devices
class = 0x060400
-- sys/devices/pci0000:10/0000:10:01.0/0000:11:00.0/{0000:12:00.0/0000:13:00.0/0000:14:00.0/0000:15|0000:12:00.0/0000:13:00.0/0000:14:01.0/0000:16|0000:12:01.0/0000:17:00.0/0000:18:00.0/0000:19}:00.0/ --
@ /sys/bus/pci/devices
vendor = 0x10de
device = 0x2330
class = 0x030200
numa_node = 0
-- sys/devices/pci0000:{10/0000:10:02.0/0000:1a|20/0000:20|80/0000:80|c0/0000:c0}:00.0/ --
@ /sys/bus/pci/devices
vendor = 0x10de
device = 0x2330
class = 0x030200
numa_node = {0|0|1|-1}
`

func TestMatrixTellsEveryKindOfPath(t *testing.T) {
	spec := spectest.Probe(t, machinetest.Write(t, t.TempDir(), nestedSwitches), false)
	const want = `      GPU0  GPU1  GPU2  GPU3  GPU4  GPU5  GPU6  CPU Affinity  NUMA Affinity
GPU0  X     PIX   PXB   PHB   NODE  SYS   ?     0-3           0
GPU1  PIX   X     PXB   PHB   NODE  SYS   ?     0-3           0
GPU2  PXB   PXB   X     PHB   NODE  SYS   ?     0-3           0
GPU3  PHB   PHB   PHB   X     NODE  SYS   ?     0-3           0
GPU4  NODE  NODE  NODE  NODE  X     SYS   ?     0-3           0
GPU5  SYS   SYS   SYS   SYS   SYS   X     ?     4-7           1
GPU6  ?     ?     ?     ?     ?     ?     X     -             -
`
	if got := (render.Screen{}).Matrix(spec.Features); !strings.HasPrefix(got, want) {
		t.Errorf("got:\n%s", got)
	}
}

func TestAWideMatrixContinuesBelowOnATerminal(t *testing.T) {
	features := spectest.Generated(t, 120).Features
	piped, narrow := render.Screen{}.Matrix(features), render.Screen{Width: 80}.Matrix(features)
	for line := range strings.SplitSeq(narrow, "\n") {
		if len([]rune(line)) > 80 {
			t.Errorf("too long: %s", line)
		}
	}
	// Each of 12 GPUs shares a switch with one NIC, and the legend has the word too.
	for _, out := range []string{piped, narrow} {
		if n := strings.Count(out, "PIX"); n != 2*12+1 {
			t.Errorf("PIX appears %d times in:\n%s", n, out)
		}
	}
}

func TestMatrixWithoutDevices(t *testing.T) {
	if got := (render.Screen{}).Matrix(*nfd.NewFeatures()); got != "Found no GPU, NPU or NIC.\n" {
		t.Errorf("got %q", got)
	}
}
