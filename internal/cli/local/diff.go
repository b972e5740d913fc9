package local

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/nodeslice/nodeslice/internal/cli/shell"
	"github.com/nodeslice/nodeslice/internal/host/sysfs"
	"github.com/nodeslice/nodeslice/internal/input/manifest"
	"github.com/nodeslice/nodeslice/internal/machine/diff"
)

func (a *app) diffCommand() *cobra.Command {
	var in shell.InputFlags
	var flags probeFlags
	var exact bool
	output := "text"
	cmd := &cobra.Command{
		Use:   "diff A B [C...] | FILE | --cluster [NODE...]",
		Short: "Compare the hardware of two machines, or group that of many",
		Long: `Compare machines. Each argument is a capture, a file or directory of NodeFeatures,
- for standard input, or / for this machine. With --cluster they are names of nodes.

Two machines give one line for each device that came, went or changed. More are
grouped by hardware, and each group is set against the most similar larger one.
The exit status is 1 if there is a difference.`,
		Example: `  nodeslice diff last-week.tar.gz /
  nodeslice diff --cluster gpu-1 gpu-2
  nodeslice diff snapshots/*.tar.gz`,
		RunE: func(cmd *cobra.Command, args []string) error {
			flags.apply(cmd, &a.Config.Probe)
			comparison := diff.New(exact)
			add := a.compareFiles
			if in.Cluster {
				add = a.compareCluster
			}
			if err := add(cmd.Context(), comparison, in, args); err != nil {
				return err
			}
			if n := comparison.Machines(); n < 2 {
				return fmt.Errorf("a comparison takes at least two machines, but got %d (this machine is /)", n)
			}
			report := comparison.Report()
			var err error
			if output == "text" {
				_, err = io.WriteString(a.Stdout, report.Text())
			} else {
				err = manifest.Write(a.Stdout, output, report)
			}
			if err == nil && len(report.Groups) > 1 {
				return shell.ErrNo
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&exact, "exact", false, "compare everything, also UUIDs, device numbering, labels and others' features")
	if a.ReadCluster != nil {
		cmd.Flags().BoolVar(&in.Cluster, "cluster", false, "read NodeFeatures from the cluster")
		in.ClusterFlags.Register(cmd)
	}
	shell.NamespaceFlag(cmd, &in.Namespace)
	flags.register(cmd)
	shell.ChoiceFlag(cmd, &output, "output", "o", "`format`", "text", "yaml", "json")
	return cmd
}

// compareFiles reads each argument alone, since two may describe the same node.
func (a *app) compareFiles(ctx context.Context, comparison *diff.Comparison, in shell.InputFlags, args []string) error {
	for _, arg := range args {
		if arg != "-" && sysfs.IsCapture(arg) {
			spec, err := a.ProbeSpec(ctx, arg)
			if err != nil {
				return err
			}
			comparison.Add(arg, spec)
			continue
		}
		if holdsCaptures(arg) {
			return fmt.Errorf("%s holds captures: name each of them, as in %s", arg, filepath.Join(arg, "*.tar.gz"))
		}
		in.Files = []string{arg}
		inv, err := a.Load(ctx, in)
		if err != nil {
			return err
		}
		nodes := inv.FeatureNodes()
		if len(nodes) == 0 {
			return fmt.Errorf("%s has only ResourceSlices: pass it through nodeslice translate --to nodefeature", arg)
		}
		for _, node := range nodes {
			name := node
			if len(args) > 1 && len(nodes) == 1 {
				name = arg
			} else if len(args) > 1 {
				name = arg + ":" + node
			}
			comparison.Add(name, inv.Spec(node))
		}
	}
	return nil
}

// holdsCaptures is true for a directory whose captures would go unnoticed, since
// only its NodeFeatures are read.
func holdsCaptures(dir string) bool {
	entries, _ := os.ReadDir(dir) // a file has none
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return sysfs.IsCapture(filepath.Join(dir, entry.Name())) })
}

func (a *app) compareCluster(ctx context.Context, comparison *diff.Comparison, in shell.InputFlags, nodes []string) error {
	if len(nodes) == 0 {
		nodes = []string{""} // all
	}
	for _, in.Node = range nodes {
		inv, err := a.Load(ctx, in)
		if err != nil {
			return err
		}
		for _, node := range inv.FeatureNodes() {
			comparison.Add(node, inv.Spec(node))
		}
	}
	return nil
}
