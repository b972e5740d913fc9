//go:build !linux

package rig

import "os/exec"

// Only Linux can end a process with its parent.
func endWithParent(*exec.Cmd) {}
