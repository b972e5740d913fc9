package install

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodeslice/nodeslice/test/rig"
)

func isTainted(n *corev1.Node) bool {
	return slices.Contains(n.Spec.Taints, corev1.Taint{Key: "feature.node.kubernetes.io/hw-fault", Value: "true", Effect: corev1.TaintEffectNoSchedule})
}

func awaitTaint(t *testing.T, c *rig.Cluster, want bool) {
	t.Helper()
	rig.Eventually(t, "the Node's taints", func() error {
		if n := node(t, c); isTainted(n) != want {
			return fmt.Errorf("got %v", n.Spec.Taints)
		}
		return nil
	})
}

// The plain file, under nfd-master. Each step changes the answer, so none can pass
// on the result of the one before it.
func TestTaintRule(t *testing.T) {
	c := rig.Start(t)
	c.AddNode(t, "node-a")
	c.StartNFDMaster(t, "-enable-taints")
	c.Kubectl(t, "apply", "-f", rig.Manifests("chart/files/taint-nodes.yaml"))
	const (
		accelerator = `hw.accelerator: {elements: [{attributes: {health: ok}}, {attributes: {health: %s}}]}`
		finding     = `hw.finding: {elements: [{attributes: {check: link-narrow, severity: degraded}}, {attributes: {check: %s, severity: failed}}]}`
	)
	for i, instances := range []string{
		fmt.Sprintf(accelerator, "failed"), fmt.Sprintf(accelerator, "degraded"),
		fmt.Sprintf(finding, "missing-accelerator"), fmt.Sprintf(finding, "missing-disk"),
		fmt.Sprintf(finding, "missing-nic"), "hw.nic: {elements: [{attributes: {health: failed}}]}",
	} {
		c.Apply(t, fmt.Sprintf(`
apiVersion: nfd.k8s-sigs.io/v1alpha1
kind: NodeFeature
metadata: {name: node-a-nodeslice, namespace: %s, labels: {nfd.node.kubernetes.io/node-name: node-a}}
spec: {features: {instances: {%s}}}`, rig.Namespace, instances))
		awaitTaint(t, c, i%2 == 0)
	}
}
