package authoring

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nodeslice/nodeslice/test/rig"
)

func TestClusterWithOpenShiftsGroup(t *testing.T) {
	c := rig.Start(t)
	c.AddNode(t, "worker-1")
	for _, kind := range []string{"NodeFeature", "NodeFeatureRule"} {
		c.Apply(t, fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]ss.nfd.openshift.io}
spec:
  group: nfd.openshift.io
  names: {kind: %[2]s, plural: %[1]ss}
  scope: Namespaced
  versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`, strings.ToLower(kind), kind))
	}
	const features = `
apiVersion: nfd.openshift.io/v1alpha1
kind: NodeFeature
metadata: {name: worker-1, namespace: default, labels: {nfd.node.kubernetes.io/node-name: worker-1}}
spec: {features: {flags: {kernel.loadedmodule: {elements: {veth: {}}}}}}
`
	const rules = `
apiVersion: nfd.openshift.io/v1alpha1
kind: NodeFeatureRule
metadata: {name: veth, namespace: default}
spec: {rules: [{name: veth, labels: {veth: "true"}, matchFeatures: [{feature: kernel.loadedmodule, matchExpressions: {veth: {op: Exists}}}]}]}
`
	rig.Eventually(t, "the CRDs", func() error { return c.TryApply(t, features+"---"+rules) })

	if node := ruleTest(t, write(t, rules), "--cluster", "--kubeconfig", c.Kubeconfig)[0]; node.Labels["feature.node.kubernetes.io/veth"] != "true" {
		t.Errorf("the rule does not see the worker's features: %+v", node)
	}
	if lint := rig.Run(t, "", rig.Nodeslice(t), "rule", "lint", "--cluster", "--kubeconfig", c.Kubeconfig); !strings.Contains(lint.Stderr, "0 errors and 0 warnings in 1 object") {
		t.Errorf("rule lint: %s%s", lint.Stdout, lint.Stderr)
	}
}
