// Package startup postpones the first garbage collection. Import it for that effect.
//
// Kubernetes' libraries allocate 4 MB while they initialize, which sets off two
// collections that free almost nothing and take a fifth of the start-up time. No
// flag or main function comes early enough to prevent them. Packages initialize
// in the order of their import paths, so this one runs before those of k8s.io.
package startup

import (
	"os"
	"runtime"
	"runtime/debug"
)

var _ = postponeCollection()

// postponeCollection lets the heap reach 12 MB, three times the usual, just once.
func postponeCollection() bool {
	if os.Getenv("GOGC") != "" {
		return false
	}
	usual := debug.SetGCPercent(300)
	runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
	return true
}
