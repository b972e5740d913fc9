package rig

import (
	"os/exec"
	"syscall"
)

// endWithParent covers a test that times out or is killed, and so runs no cleanup.
func endWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
