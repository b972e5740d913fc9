package local

import (
	"github.com/spf13/cobra"

	"github.com/nodeslice/nodeslice/internal/input/config"
)

// ProbeFlags adds the flags of probe that say what to read to another package's command.
// The function that it returns puts their values into a configuration.
func ProbeFlags(cmd *cobra.Command) func(*config.Probe) {
	var flags probeFlags
	flags.register(cmd)
	return func(c *config.Probe) { flags.apply(cmd, c) }
}
