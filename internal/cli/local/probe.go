package local

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nodeslice/nodeslice/internal/cli/shell"
	"github.com/nodeslice/nodeslice/internal/input/config"
	"github.com/nodeslice/nodeslice/internal/input/inventory"
	"github.com/nodeslice/nodeslice/internal/input/manifest"
	"github.com/nodeslice/nodeslice/internal/machine/probe"
)

// probeFlags override the probe section of the configuration.
type probeFlags config.Probe

func (p *probeFlags) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&p.All, "all", false, "list every PCI function, also bridges, chipset functions and VFs")
	cmd.Flags().BoolVar(&p.Identifiers, "identifiers", false, "include serial numbers and MAC addresses")
	cmd.Flags().StringSliceVar(&p.Sources, "sources", nil, "run only these `sources`: "+strings.Join(probe.Names(), ", "))
	// This fails only for a flag that is missing or has a completion already.
	_ = cmd.RegisterFlagCompletionFunc("sources", cobra.FixedCompletions(probe.Names(), cobra.ShellCompDirectiveNoFileComp))
}

func (p *probeFlags) apply(cmd *cobra.Command, c *config.Probe) {
	if cmd.Flags().Changed("all") {
		c.All = p.All
	}
	if cmd.Flags().Changed("identifiers") {
		c.Identifiers = p.Identifiers
	}
	if cmd.Flags().Changed("sources") {
		c.Sources, c.Parts = p.Sources, nil
	}
}

func (a *app) probeCommand() *cobra.Command {
	var flags probeFlags
	var file featureFileFlags
	var root, node, ns string
	output := "table"
	cmd := &cobra.Command{
		Use:   "probe",
		Short: "Show this machine, or a captured one",
		Long: `Show this machine's processors, memory, accelerators, network ports and disks.
It reads /sys and /proc, and needs neither root nor a cluster. The yaml and json
output is a NodeFeature.`,
		Example: `  nodeslice probe
  nodeslice probe -o tree
  nodeslice probe --root server.tar.gz --all -o yaml`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("unexpected argument %q (a capture goes after --root)", args[0])
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			flags.apply(cmd, &a.Config.Probe)
			output, err := file.resolve(cmd, output)
			if err != nil {
				return err
			}
			spec, err := a.ProbeSpec(cmd.Context(), root)
			if err != nil {
				return err
			}
			switch output {
			case "table":
				_, err = io.WriteString(a.Stdout, cmp.Or(a.Screen().Table(spec.Features), "Nothing found.\n"))
			case "tree":
				_, err = io.WriteString(a.Stdout, a.Screen().Tree(spec.Features))
			case "matrix":
				_, err = io.WriteString(a.Stdout, a.Screen().Matrix(spec.Features))
			case FeatureFile, labelsOnly:
				err = a.writeFeatureFile(file, output, spec)
			default:
				if node, err = shell.NodeName(node); err == nil {
					err = manifest.Write(a.Stdout, output, inventory.NodeFeature(node, shell.Namespace(ns), spec))
				}
			}
			return err
		},
	}
	shell.RootFlag(cmd, &root)
	flags.register(cmd)
	shell.ChoiceFlag(cmd, &output, "output", "o", "`format`", "table", "tree", "yaml", "json", "matrix", FeatureFile, labelsOnly)
	file.register(cmd)
	shell.NodeNameFlag(cmd, &node)
	shell.NamespaceFlag(cmd, &ns)
	return cmd
}
