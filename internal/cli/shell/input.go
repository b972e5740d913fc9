package shell

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nodeslice/nodeslice/internal/input/inventory"
	"github.com/nodeslice/nodeslice/internal/input/manifest"
)

// ClusterFlags choose an API server.
type ClusterFlags struct {
	Kubeconfig, Context string
}

// Register adds the flags to a command.
func (c *ClusterFlags) Register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&c.Kubeconfig, "kubeconfig", "", "kubeconfig `file` (default as kubectl, else the pod's own account)")
	cmd.Flags().StringVar(&c.Context, "context", "", "`name` of the kubeconfig's context")
}

// InputFlags choose where a command gets its nodes: files, a cluster or a machine.
type InputFlags struct {
	ClusterFlags
	Files           []string
	Root            string
	Cluster         bool
	Node, Namespace string

	// What --cluster reads: NodeFeatures, unless a command says otherwise.
	ClusterSlices, NoClusterFeatures bool
}

// Register adds the flags to a command.
func (in *InputFlags) Register(cmd *cobra.Command) {
	in.RegisterLocal(cmd)
	cmd.Flags().BoolVar(&in.Cluster, "cluster", false, "read from the cluster")
}

// RegisterLocal is Register for a command that cannot read from a cluster.
func (in *InputFlags) RegisterLocal(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&in.Files, "filename", "f", nil, "read a `file`, a directory, or - for standard input; may be repeated")
	RootFlag(cmd, &in.Root)
	in.ClusterFlags.Register(cmd)
	NodeNameFlag(cmd, &in.Node)
	NamespaceFlag(cmd, &in.Namespace)
}

// Load reads what the flags name, and without any, probes this machine. With files
// or a cluster, --node-name picks one node.
func (a *App) Load(ctx context.Context, in InputFlags) (*inventory.Inventory, error) {
	if in.Node != "" {
		if _, err := NodeName(in.Node); err != nil {
			return nil, err
		}
	}
	inv := inventory.New(in.Namespace)
	var err error
	switch files := len(in.Files) > 0; {
	case files && in.Cluster || in.Root != "" && (files || in.Cluster):
		err = errors.New("give only one of -f, --root and --cluster")
	case files:
		err = a.loadFiles(inv, in)
	case in.Cluster:
		err = a.ReadCluster(ctx, inv, in)
	default:
		err = a.loadMachine(ctx, inv, in)
	}
	if err != nil {
		return nil, err
	}
	a.Notes(inv.Notes)
	return inv, nil
}

func (a *App) loadFiles(inv *inventory.Inventory, in InputFlags) error {
	sawKind := false
	err := a.Reader().Read(in.Files, func(doc *manifest.Document) error {
		sawKind = sawKind || doc.Kind != ""
		return inv.AddDocument(doc, func() (string, error) { return NodeName(in.Node) })
	})
	empty := len(inv.Nodes()) == 0 && !inv.HasSlices()
	if err == nil && empty {
		names := strings.Join(in.Files, ", ")
		if names == "-" {
			names = manifest.Stdin
		}
		err = fmt.Errorf("%s: %w", names, errNoObjects)
	}
	switch {
	case empty && !sawKind && (errors.Is(err, errNoObjects) || errors.Is(err, manifest.ErrNotObjects)):
		return fmt.Errorf("%w (if it is the table of nodeslice probe, add -o yaml to that command)", err)
	case err == nil && in.Node != "":
		return inv.Select(in.Node)
	}
	return err
}

var errNoObjects = errors.New("no NodeFeature or ResourceSlice in it")
