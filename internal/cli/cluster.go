package cli

import (
	"context"
	"fmt"

	"github.com/nodeslice/nodeslice/internal/cli/shell"
	"github.com/nodeslice/nodeslice/internal/cluster/kube"
	"github.com/nodeslice/nodeslice/internal/input/inventory"
)

func (a *app) connect(c shell.ClusterFlags) (*kube.Client, error) {
	return kube.Connect(c.Kubeconfig, c.Context, a.Stderr)
}

func (a *app) readCluster(ctx context.Context, inv *inventory.Inventory, in shell.InputFlags) error {
	client, err := a.connect(in.ClusterFlags)
	if err == nil && !in.NoClusterFeatures {
		err = client.AddFeatures(ctx, inv, in.Node)
	}
	if err == nil && in.ClusterSlices {
		err = client.AddSlices(ctx, inv, in.Node)
	}
	if err == nil && in.Node != "" && len(inv.Nodes()) == 0 {
		err = fmt.Errorf("the cluster has nothing of node %s to read", in.Node)
	}
	return err
}
