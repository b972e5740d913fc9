// Package local has the commands that need no cluster. It links no Kubernetes client.
package local

import (
	"github.com/spf13/cobra"

	"github.com/nodeslice/nodeslice/internal/cli/shell"
)

// app adds this package's commands to what all commands share.
type app struct{ *shell.App }

// Commands returns the commands of this package.
func Commands(shared *shell.App) []*cobra.Command {
	a := &app{shared}
	return []*cobra.Command{
		a.probeCommand(),
		a.checkCommand(),
		a.snapshotCommand(),
		a.diffCommand(),
		a.versionCommand(),
	}
}
