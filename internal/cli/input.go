package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nodeslice/nodeslice/internal/cluster/kube"
	"github.com/nodeslice/nodeslice/internal/input/inventory"
	"github.com/nodeslice/nodeslice/internal/input/manifest"
)

// clusterFlags choose an API server.
type clusterFlags struct {
	kubeconfig, context string
}

func (c *clusterFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&c.kubeconfig, "kubeconfig", "", "kubeconfig `file` (default as kubectl, else the pod's own account)")
	cmd.Flags().StringVar(&c.context, "context", "", "`name` of the kubeconfig's context")
}

func (a *app) connect(c clusterFlags) (*kube.Client, error) {
	return kube.Connect(c.kubeconfig, c.context, a.stderr)
}

// inputFlags choose where a command gets its nodes: files, a cluster or a machine.
type inputFlags struct {
	clusterFlags
	files           []string
	root            string
	cluster         bool
	node, namespace string

	// What --cluster reads: NodeFeatures, unless a command says otherwise.
	clusterSlices, noClusterFeatures bool
}

func (in *inputFlags) register(cmd *cobra.Command) {
	in.registerLocal(cmd)
	cmd.Flags().BoolVar(&in.cluster, "cluster", false, "read from the cluster")
}

// registerLocal is register for a command that cannot read from a cluster.
func (in *inputFlags) registerLocal(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&in.files, "filename", "f", nil, "read a `file`, a directory, or - for standard input; may be repeated")
	cmd.Flags().StringVar(&in.root, "root", "", "probe a captured machine, in a `directory` or an archive")
	in.clusterFlags.register(cmd)
	nodeNameFlag(cmd, &in.node)
	namespaceFlag(cmd, &in.namespace)
}

// load reads what the flags name, and without any, probes this machine. With files
// or a cluster, --node-name picks one node.
func (a *app) load(ctx context.Context, in inputFlags) (*inventory.Inventory, error) {
	if in.node != "" {
		if _, err := nodeName(in.node); err != nil {
			return nil, err
		}
	}
	inv := inventory.New(in.namespace)
	var err error
	switch files := len(in.files) > 0; {
	case files && in.cluster || in.root != "" && (files || in.cluster):
		err = errors.New("give only one of -f, --root and --cluster")
	case files:
		err = a.loadFiles(inv, in)
	case in.cluster:
		err = a.loadCluster(ctx, inv, in)
	default:
		err = a.loadMachine(ctx, inv, in)
	}
	if err != nil {
		return nil, err
	}
	a.notes(inv.Notes)
	return inv, nil
}

func (a *app) loadFiles(inv *inventory.Inventory, in inputFlags) error {
	sawKind := false
	err := manifest.Read(in.files, a.stdin, func(doc *manifest.Document) error {
		sawKind = sawKind || doc.Kind != ""
		return inv.AddDocument(doc, func() (string, error) { return nodeName(in.node) })
	})
	empty := len(inv.Nodes()) == 0 && !inv.HasSlices()
	if err == nil && empty {
		names := strings.Join(in.files, ", ")
		if names == "-" {
			names = manifest.Stdin
		}
		err = fmt.Errorf("%s: %w", names, errNoObjects)
	}
	switch {
	case empty && !sawKind && (errors.Is(err, errNoObjects) || errors.Is(err, manifest.ErrNotObjects)):
		return fmt.Errorf("%w (if it is the table of nodeslice probe, add -o yaml to that command)", err)
	case err == nil && in.node != "":
		return inv.Select(in.node)
	}
	return err
}

var errNoObjects = errors.New("no NodeFeature or ResourceSlice in it")

func (a *app) loadCluster(ctx context.Context, inv *inventory.Inventory, in inputFlags) error {
	client, err := a.connect(in.clusterFlags)
	if err == nil && !in.noClusterFeatures {
		err = inv.AddClusterFeatures(ctx, client, in.node)
	}
	if err == nil && in.clusterSlices {
		err = inv.AddClusterSlices(ctx, client, in.node)
	}
	if err == nil && in.node != "" && len(inv.Nodes()) == 0 {
		err = fmt.Errorf("the cluster has nothing of node %s to read", in.node)
	}
	return err
}
