package cli

import (
	"github.com/spf13/cobra"

	"github.com/nodeslice/nodeslice/internal/cli/local"
	"github.com/nodeslice/nodeslice/internal/cli/shell"
	"github.com/nodeslice/nodeslice/internal/fleet"
	"github.com/nodeslice/nodeslice/internal/fleet/report"
	"github.com/nodeslice/nodeslice/internal/input/config"
)

func (a *app) reportCommand() *cobra.Command {
	var in shell.InputFlags
	var applyProbeFlags func(*config.Probe)
	cmd := &cobra.Command{
		Use:   "report [MACHINE...]",
		Short: "Write an HTML page about one machine or a fleet",
		Long: `Write one HTML page to standard output: what needs attention, the groups of like
machines and how they differ, tables to sort and filter, and a picture of each
group. The page loads nothing from elsewhere.
` + shell.MachineHelp,
		Example: `  nodeslice report --cluster >fleet.html
  nodeslice report snapshots/ >fleet.html`,
		RunE: func(cmd *cobra.Command, args []string) error {
			applyProbeFlags(&a.Config.Probe)
			in.Args = args
			page := report.New()
			prepare := func(m fleet.Machine) (report.Entry, error) { return page.Prepare(m), nil }
			err := shell.Each(cmd.Context(), a.App, in, prepare, func(e report.Entry) error {
				page.Add(e)
				return nil
			})
			if err != nil {
				return err
			}
			return page.Write(a.Stdout, a.Skipped())
		},
	}
	a.MachineFlags(cmd, &in)
	applyProbeFlags = local.ProbeFlags(cmd)
	return cmd
}
