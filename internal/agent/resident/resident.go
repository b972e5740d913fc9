// Package resident keeps a long-running process's resident memory down.
package resident

import (
	"os"
	"runtime"
	"runtime/debug"
)

// Each CPU that Go uses has caches and a collector thread of its own, and nodes have
// hundreds. An agent that mostly sleeps gains nothing from them.
const maxCPUs = 4

// Tune sets the runtime up for a small heap, unless the environment says otherwise.
func Tune() {
	if os.Getenv("GOMAXPROCS") == "" && runtime.GOMAXPROCS(0) > maxCPUs {
		runtime.GOMAXPROCS(maxCPUs)
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
}
