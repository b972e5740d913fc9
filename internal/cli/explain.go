package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nodeslice/nodeslice/internal/authoring/explain"
	"github.com/nodeslice/nodeslice/internal/cli/shell"
	"github.com/nodeslice/nodeslice/internal/fleet/get"
	"github.com/nodeslice/nodeslice/internal/input/manifest"
)

func (a *app) explainCommand() *cobra.Command {
	var mapping mappingFlags
	output := "text"
	cmd := &cobra.Command{
		Use:   "explain [FEATURE[.ELEMENT]]",
		Short: "Describe features and their elements, with an example rule and selector",
		Example: `  nodeslice explain
  nodeslice explain gpus
  nodeslice explain hw.nic.speed_mbps`,
		Args: cobra.MaximumNArgs(1),
		ValidArgsFunction: func(_ *cobra.Command, _ []string, start string) ([]string, cobra.ShellCompDirective) {
			names := append(explain.Names(strings.Count(start, ".") > 1), get.Names()...)
			return slices.Compact(slices.Sorted(slices.Values(names))), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(_ *cobra.Command, args []string) error {
			translator, err := a.translator(mapping, nil)
			if err != nil {
				return err
			}
			features, err := explain.Lookup(translator, strings.Join(args, ""))
			if err != nil {
				return err
			}
			if output == "json" {
				return manifest.Write(a.Stdout, output, struct {
					Features []explain.Feature `json:"features"`
				}{features})
			}
			return explain.Write(a.Stdout, features)
		},
	}
	driverFlag(cmd, &mapping.driver)
	shell.ChoiceFlag(cmd, &output, "output", "o", "format", "text", "json")
	return cmd
}
