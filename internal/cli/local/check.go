package local

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/nodeslice/nodeslice/internal/cli/shell"
	"github.com/nodeslice/nodeslice/internal/fleet"
	"github.com/nodeslice/nodeslice/internal/input/manifest"
	"github.com/nodeslice/nodeslice/internal/machine/check"
	"github.com/nodeslice/nodeslice/internal/machine/verdict"
	"github.com/nodeslice/nodeslice/internal/schema"
)

func (a *app) checkCommand() *cobra.Command {
	in := shell.InputFlags{Check: true}
	var flags probeFlags
	var spec string
	output := "text"
	cmd := &cobra.Command{
		Use:   "check [MACHINE...]",
		Short: "Say what is wrong with this machine, or with others",
		Long: `Check PCIe links and errors, accelerators, RDMA ports, NVMe drives and memory, and
say what to do about each finding. Of three or more machines, also name those that
differ from the rest. The exit status is 1 if anything is degraded or failed.

` + shell.MachineHelp,
		Example: `  nodeslice check
  nodeslice check new good.tar.gz > spec.yaml
  nodeslice check --spec spec.yaml rack/`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			in.Args = args
			flags.apply(cmd, &a.Config.Probe)
			if cmd.Flags().Changed("spec") {
				a.Config.Check.Spec = spec
			}
			machines, err := shell.Map(cmd.Context(), a.App, in, func(m fleet.Machine) (verdict.Machine, error) {
				return verdict.Of(m.Name, m.Outcome), nil
			})
			if err != nil {
				return err
			}
			v := verdict.New(machines, a.Config.Check.Ignore)
			switch output {
			case "json":
				err = manifest.Write(a.Stdout, output, v)
			case "prometheus":
				err = v.WritePrometheus(a.Stdout)
			default:
				_, err = io.WriteString(a.Stdout, a.Screen().Verdict(v))
			}
			if err == nil && v.Faulty() {
				return shell.ErrNo
			}
			return err
		},
	}
	a.MachineFlags(cmd, &in)
	flags.register(cmd)
	cmd.Flags().StringVar(&spec, "spec", "", "hold each machine to the spec in this `file`, as \"check new\" prints it")
	shell.ChoiceFlag(cmd, &output, "output", "o", "`format`", "text", "json", "prometheus")
	cmd.AddCommand(a.checkNewCommand())
	return cmd
}

func (a *app) checkNewCommand() *cobra.Command {
	in := shell.InputFlags{Check: true}
	cmd := &cobra.Command{
		Use:   "new [MACHINE]",
		Short: "Print the spec of a good machine, to edit and keep",
		Long: `Print what a machine has: its processors, memory, accelerators, NICs and disks, with
their links, port rates and firmware. The spec names no address or serial number, so
it fits every machine of the type. A line that is deleted is not checked.

` + shell.MachineHelp,
		Example: `  nodeslice check new > spec.yaml`,
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			in.Args, a.Config.Check.Spec = args, ""
			m, err := a.One(cmd.Context(), in)
			if err != nil {
				return err
			}
			for _, f := range schema.Findings(m.Spec.Features) {
				if f.Severity != schema.Note {
					a.Notef("the spec is of a machine with a fault, and may accept it: %s: %s", f.Device, f.Message)
				}
			}
			return manifest.Write(a.Stdout, "yaml", check.NewSpec(m.Spec.Features, m.Uplinks))
		},
	}
	a.MachineFlags(cmd, &in)
	return cmd
}
