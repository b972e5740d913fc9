package agent_test

import (
	"fmt"
	"os"
	"time"

	"github.com/nodeslice/nodeslice/test/rig"
)

func loggedXids(n *node) {
	file, lines := n.path("kern.log"), 0
	logXid := func(address string, code int) {
		log, err := os.OpenFile(file, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644)
		rig.Check(n.t, err)
		defer log.Close()
		lines++
		fmt.Fprintf(log, "[%d.000000] NVRM: Xid (PCI:%s): %d, pid=7, name=train, text\n", lines, address[:len("0000:00:00")], code)
	}
	n.configure("probe: {kernelLog: " + file + "}\nagent: {health: {debounce: 0s, recoverAfter: 1ms, noExecute: [all]}}")

	// One from before the agent started counts. An application's fault never does.
	logXid(gpuA, 119)
	for range 100 {
		logXid(gpuB, 31)
	}
	a := n.start()
	n.hasTaints(gpuAName, "xid:NoSchedule")
	logXid(gpuB, 13)
	a.probes(3)
	n.hasTaints(gpuAName, "xid:NoSchedule")
	n.hasTaints(gpuBName, "")

	// A cleared one stays cleared, also when a new agent reads the log again.
	rig.Check(n.t, equal(n.health("clear", gpuAName).Status, 0))
	n.hasTaints(gpuAName, "")
	a.stop()
	a = n.start()
	a.probes(3)
	n.hasTaints(gpuAName, "")

	// After a rotation the count is the same, but the line is new. Another does not end it.
	rig.Check(n.t, os.Remove(file))
	logXid(gpuA, 119)
	n.hasTaints(gpuAName, "xid:NoSchedule")
	rig.Check(n.t, os.Truncate(file, 0))
	a.probes(3)
	n.hasTaints(gpuAName, "xid:NoSchedule")

	a.stop()
	n.boot("second")
	n.start()
	n.hasTaints(gpuAName, "")
}

func staleNVIDIASMI(n *node) {
	file := n.path("nvidia-smi.xml")
	write := func(action string, age time.Duration) {
		report := `<nvidia_smi_log><gpu id="0000` + gpuA + `"><fb_memory_usage><total>81559 MiB</total></fb_memory_usage>` +
			"<gpu_recovery_action>" + action + "</gpu_recovery_action></gpu></nvidia_smi_log>"
		rig.Check(n.t, os.WriteFile(file+".new", []byte(report), 0o644))
		rig.Check(n.t, os.Chtimes(file+".new", time.Time{}, time.Now().Add(-age)))
		rig.Check(n.t, os.Rename(file+".new", file))
	}
	hasMemory := func(p pool) error {
		memory := p[gpuAName].Capacity["memory_bytes"].Value
		return equal(memory.Value(), 81559<<20)
	}
	n.configure("mapping: {features: {hw.accelerator: {omit: [vendor_name]}}}\nagent: {health: {debounce: 0s}}")
	write("Reset", 0)
	a := n.start("--nvidia-smi", file)
	n.hasTaints(gpuAName, "gpu-recovery:NoSchedule")
	n.pool("the GPU's memory", hasMemory)

	versions := n.versions()
	write("None", time.Hour)
	a.logs("is stale")
	a.probes(3)
	rig.Check(n.t, equal(n.versions(), versions))

	a.stop()
	n.start("--nvidia-smi", file).probes(3)
	n.hasTaints(gpuAName, "gpu-recovery:NoSchedule")

	write("None", 0)
	n.hasTaints(gpuAName, "")
	n.pool("the GPU's memory", hasMemory)
}
