package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/nodeslice/nodeslice/internal/authoring/rule/lint"
	"github.com/nodeslice/nodeslice/internal/cli/shell"
	"github.com/nodeslice/nodeslice/internal/fleet/tally"
	"github.com/nodeslice/nodeslice/internal/input/manifest"
	"github.com/nodeslice/nodeslice/internal/schema"
)

func (a *app) ruleLintCommand() *cobra.Command {
	var flags ruleFlags
	var strict bool
	cmd := &cobra.Command{
		Use:   "lint -r RULES [FILE...]",
		Short: "Find mistakes in NodeFeatureRules and NodeFeatureGroups",
		Long: `Find mistakes in NodeFeatureRules and NodeFeatureGroups, each with its line and a fix.

nodeslice's and nfd-worker's features are built in; -f and --cluster add those of
third parties. The exit status is 1 if there is an error.`,
		Example: `  nodeslice rule lint -r rules/
  nodeslice rule lint -r gpu.yaml --cluster --strict`,
		RunE: func(cmd *cobra.Command, args []string) error { return a.ruleLint(cmd.Context(), flags, args, strict) },
	}
	flags.register(cmd)
	cmd.Flags().BoolVar(&strict, "strict", false, "exit with 1 for warnings too")
	return cmd
}

func (a *app) ruleLint(ctx context.Context, flags ruleFlags, args []string, strict bool) error {
	objects, err := a.readRules(flags.rules, args, flags.in.Files...)
	if err != nil {
		return err
	}
	given := len(objects)
	master, err := a.master(flags)
	if err != nil {
		return err
	}
	catalog := lint.NewCatalog(schema.Builtin())
	if in := flags.in; len(in.Files) > 0 || in.Cluster || in.Root != "" {
		inv, err := a.Load(ctx, in)
		if err != nil {
			return err
		}
		for _, node := range inv.FeatureNodes() {
			catalog.Learn(inv.Spec(node).Features)
		}
	}
	if objects, err = a.withClusterRules(ctx, flags, objects); err != nil {
		return err
	}

	findings := lint.Lint(objects, catalog, master)
	if flags.output == "json" {
		err = manifest.Write(a.Stdout, "json", struct {
			Findings []lint.Finding `json:"findings"`
		}{findings})
	} else {
		err = lint.Write(a.Stdout, findings)
	}
	if err != nil {
		return err
	}
	count := map[string]int{}
	for _, f := range findings {
		count[f.Severity]++
	}
	a.Notef("%s and %s in %s", tally.Count(count[lint.Error], "error"), tally.Count(count[lint.Warning], "warning"), tally.Count(given, "object"))
	if count[lint.Error] > 0 || strict && len(findings) > 0 {
		return shell.ErrNo
	}
	return nil
}
