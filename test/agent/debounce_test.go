package agent_test

import "time"

// The other scenarios turn the debouncing off.
func defaultDebounce(n *node) {
	n.configure("")
	a := n.start("--interval=24h")
	began := time.Now()
	n.unplug(gpuA)
	a.hangUp()
	n.hasTaints(gpuAName, "gone:NoSchedule")
	if took := time.Since(began); took < 5*time.Second {
		n.t.Errorf("the GPU was tainted after %v, want five seconds or more", took)
	}
}
