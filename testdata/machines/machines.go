// Package machines holds small machines written for this project's tests. The
// package machinetest explains their format and unpacks them.
package machines

import "embed"

// Files has NAME.txtar for each machine, and a pci.ids that names their devices.
//
//go:embed *.txtar pci.ids
var Files embed.FS
