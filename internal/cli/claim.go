package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/nodeslice/nodeslice/internal/authoring/claim"
	"github.com/nodeslice/nodeslice/internal/cli/shell"
	"github.com/nodeslice/nodeslice/internal/input/manifest"
	"github.com/nodeslice/nodeslice/internal/schema"
	"github.com/nodeslice/nodeslice/internal/translate"
	"github.com/nodeslice/nodeslice/internal/translate/sliceapi"
)

type claimFlags struct {
	in             shell.InputFlags
	mapping        mappingFlags
	claims         []string
	together, wide bool
	output         string
}

func (a *app) claimCommand() *cobra.Command {
	flags := claimFlags{output: "text"}
	cmd := &cobra.Command{
		Use:   "test -c CLAIMS [FILE...]",
		Short: "Show what the scheduler would allocate for a claim, or why nothing",
		Long: `Show what the scheduler would allocate for a claim on each node, or why nothing.

The devices come from the slices or NodeFeatures in -f, from --root or --cluster, or
else from this machine. Offline, nodeslice's own DeviceClasses are built in. The exit
status is 1 if a claim does not fit.`,
		Example: `  nodeslice claim test -c claim.yaml
  nodeslice claim test -c class.yaml -c claim.yaml -f slices.yaml
  nodeslice claim test -c claim.yaml --cluster`,
		RunE: func(cmd *cobra.Command, args []string) error {
			flags.claims = append(flags.claims, args...)
			return a.claimTest(cmd.Context(), flags)
		},
	}
	flags.in.Register(cmd)
	flags.mapping.register(cmd)
	cmd.Flags().StringArrayVarP(&flags.claims, "claims", "c", nil,
		"read claims, templates, classes and taint rules from a `file`, a directory, or - for standard input; may be repeated")
	cmd.Flags().BoolVar(&flags.together, "together", false, "allocate all the claims at once, as those of one pod")
	wideFlag(cmd, &flags.wide)
	shell.ChoiceFlag(cmd, &flags.output, "output", "o", "format", "text", "json")
	return commandGroup("claim", "Try ResourceClaims without creating them", cmd)
}

func (a *app) claimTest(ctx context.Context, flags claimFlags) error {
	if len(flags.claims) == 0 {
		return errors.New("no claims: give -c a file or a directory")
	}
	if err := oneStdin(slices.Concat(flags.claims, flags.in.Files)); err != nil {
		return err
	}
	given, err := claim.Read(flags.claims, a.Stdin)
	if err != nil {
		return err
	}
	if len(given.Claims) == 0 {
		return fmt.Errorf("no ResourceClaim or ResourceClaimTemplate in %s", strings.Join(flags.claims, ", "))
	}
	cluster, err := a.claimCluster(ctx, flags, given)
	if err != nil {
		return err
	}

	translator, err := a.translator(flags.mapping, nil)
	if err != nil {
		return err
	}
	leftOff := cluster.WatchLeftOff(ctx, translator, given.Claims)
	results, err := cluster.Try(ctx, given.Claims, flags.together)
	if err != nil {
		return err
	}
	a.Notes(leftOff())
	if flags.output == "json" {
		err = manifest.Write(a.Stdout, "json", struct {
			Claims []claim.Result `json:"claims"`
		}{results})
	} else {
		err = claim.Write(a.Stdout, results, flags.wide)
	}
	if err == nil && slices.ContainsFunc(results, func(r claim.Result) bool { return !r.Fits }) {
		return shell.ErrNo
	}
	return err
}

// claimCluster gathers what the claims are tried on. A live cluster is taken as it
// is, with only the classes that it has.
func (a *app) claimCluster(ctx context.Context, flags claimFlags, given claim.Manifests) (cluster claim.Cluster, err error) {
	translator, err := a.translator(flags.mapping, nil)
	if err != nil {
		return cluster, err
	}
	flags.in.ClusterSlices, flags.in.NoClusterFeatures = true, true
	inv, err := a.Load(ctx, flags.in)
	if err != nil {
		return cluster, err
	}
	names, unbound := inv.Nodes(), inv.Slices("")
	var nodes map[string]*corev1.Node
	if flags.in.Cluster {
		client, err := a.connect(flags.in.ClusterFlags)
		if err != nil {
			return cluster, err
		}
		if nodes, err = selectedNodes(ctx, client, flags.in); err != nil {
			return cluster, err
		}
		if err := cluster.Fetch(ctx, client, given.Claims); err != nil {
			return cluster, err
		}
		names = slices.Sorted(maps.Keys(nodes))
	} else {
		for _, kind := range schema.Kinds() {
			cluster.Classes = append(cluster.Classes, translate.DeviceClass(translator.Driver(), kind))
		}
		if flags.in.Node == "" {
			names = withDeviceNodes(names, unbound)
		}
		if len(names) == 0 {
			names = []string{"any-node"} // the input has only slices that are bound to no node
		}
	}
	cluster.Classes, cluster.TaintRules = append(cluster.Classes, given.Classes...), append(cluster.TaintRules, given.TaintRules...)

	cluster.Nodes = func(yield func(claim.Node) bool) {
		for _, name := range names {
			node := claim.Node{Name: name, Slices: append(inv.Slices(name), unbound...)}
			if live := nodes[name]; live != nil {
				node.Labels = live.Labels
			}
			published := slices.ContainsFunc(node.Slices, func(s resourcev1.ResourceSlice) bool { return s.Spec.Driver == translator.Driver() })
			if inv.HasFeatures(name) && !published {
				node.Slices = append(node.Slices, translator.Translate(name, inv.Spec(name), sliceapi.AbilitiesOf(sliceapi.V1)).Slices...)
			}
			if !yield(node) {
				return
			}
		}
	}
	return cluster, nil
}

// withDeviceNodes adds the nodes that only devices name, under perDeviceNodeSelection.
func withDeviceNodes(names []string, unbound []resourcev1.ResourceSlice) []string {
	for _, slice := range unbound {
		for _, d := range slice.Spec.Devices {
			if d.NodeName != nil {
				names = append(names, *d.NodeName)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
