package cli

import (
	"context"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/nodeslice/nodeslice/internal/cli/shell"
	"github.com/nodeslice/nodeslice/internal/cluster/kube"
	"github.com/nodeslice/nodeslice/internal/input/inventory"
)

// maxSingleNodes is the most nodes that are asked for one by one. For more, a list of
// all costs the server less.
const maxSingleNodes = 10

func (a *app) connect(c shell.ClusterFlags) (*kube.Client, error) {
	return kube.Connect(c.Kubeconfig, c.Context, a.Stderr)
}

// readCluster serves --cluster. The loader drops the nodes that match no pattern.
func (a *app) readCluster(ctx context.Context, inv *inventory.Inventory, in shell.InputFlags) error {
	client, err := a.connect(in.ClusterFlags)
	if err != nil {
		return err
	}
	var labelled map[string]*corev1.Node
	if in.Selector != "" {
		if labelled, err = selectedNodes(ctx, client, in); err != nil {
			return err
		}
	}
	for _, node := range nodesToAskFor(in) {
		if err == nil && !in.NoClusterFeatures {
			err = client.AddFeatures(ctx, inv, node)
		}
		if err == nil && in.ClusterSlices {
			err = client.AddSlices(ctx, inv, node)
		}
	}
	if in.Selector != "" {
		inv.Retain(func(node string) bool { return labelled[node] != nil })
	}
	return err
}

// nodesToAskFor returns a few names, or "" for all nodes.
func nodesToAskFor(in shell.InputFlags) []string {
	if names := in.Selection().Names(); len(names) > 0 && len(names) <= maxSingleNodes {
		return names
	}
	return []string{""}
}

// selectedNodes returns the Nodes that the names, the patterns and -l choose.
func selectedNodes(ctx context.Context, client *kube.Client, in shell.InputFlags) (map[string]*corev1.Node, error) {
	if _, err := labels.Parse(in.Selector); err != nil {
		return nil, fmt.Errorf("-l: %w", err)
	}
	nodes := map[string]*corev1.Node{}
	for _, name := range nodesToAskFor(in) {
		found, err := client.NodesByName(ctx, name, in.Selector)
		if err != nil {
			return nil, err
		}
		maps.Copy(nodes, found)
	}
	selection := in.Selection()
	maps.DeleteFunc(nodes, func(name string, _ *corev1.Node) bool { return !selection.Wants(name) })
	return nodes, nil
}
