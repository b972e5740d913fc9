//go:build !linux

package resident

// DropStartup has nothing to do on a system that is no node.
func DropStartup() error { return nil }
