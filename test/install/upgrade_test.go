package install

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/rogpeppe/go-internal/txtar"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodeslice/nodeslice/internal/testing/machinetest"
	"github.com/nodeslice/nodeslice/test/rig"
)

// records returns the directories in which test/compat keeps the earlier releases.
func records(t *testing.T) []string {
	found, err := filepath.Glob(filepath.Join(rig.Root(), "test/compat/testdata/releases/*"))
	if rig.Check(t, err); len(found) == 0 {
		t.Fatal("no release is recorded")
	}
	return found
}

// An earlier release's values must give each object that they gave then, unchanged.
func TestEarlierValues(t *testing.T) {
	// The one addition: with device access, the agent looks at who owns the device nodes.
	addedMount := cmpopts.IgnoreSliceElements(func(item any) bool {
		fields, ok := item.(map[string]any)
		return ok && fields["name"] == "dev"
	})
	for _, record := range records(t) {
		old := filepath.Join(record, "chart.tgz")
		for _, flags := range [][]string{
			nil,
			{valuesFile(t, rig.MustRun(t, rig.Tool(t, "helm"), "show", "values", old))},
			{"--set", "dra.enabled=false"},
			{"--values=testdata/first-release.yaml"},
		} {
			render := func(chart string) map[string]any {
				args := append([]string{"template", "ours", chart, "--namespace", "nfd", "--kube-version", "1.37.0"}, flags...)
				byName := map[string]any{}
				for _, object := range objects[map[string]any](t, rig.MustRun(t, rig.Tool(t, "helm"), args...), "") {
					u := unstructured.Unstructured{Object: object}
					byName[u.GetKind()+"/"+u.GetName()] = object
				}
				return byName
			}
			if diff := cmp.Diff(render(old), render(rig.Manifests("chart")), addedMount); diff != "" {
				t.Errorf("%q (-%s +now):\n%s", flags, filepath.Base(record), diff)
			}
		}
	}
}

// TestUpgrade begins with a release's chart and the NodeFeature that its agent wrote.
func TestUpgrade(t *testing.T) {
	machinetest.UseNames(t)
	for _, record := range records(t) {
		t.Run(filepath.Base(record), func(t *testing.T) {
			c := rig.Start(t)
			c.AddNode(t, "node-a")
			c.StartNFDMaster(t, "-enable-taints")
			c.Helm(t, "install", "nodeslice", filepath.Join(record, "chart.tgz"), "--set", "config.claims.kinds={gpu}")
			c.CLI(t).Run(t, recordedNodeFeature(t, record), "publish", "-f", "-", "--only", "nodefeature")
			rig.Eventually(t, "the labels", func() error { return wantText(fmt.Sprint(node(t, c).Labels), "hw-gpus:4") })
			before := allLabels(t, c)
			changes, err := c.Client.CoreV1().Nodes().Watch(t.Context(), metav1.SingleObject(node(t, c).ObjectMeta))
			rig.Check(t, err)

			// With --reuse-values, the templates get none of the newer values' defaults.
			c.Helm(t, "upgrade", "nodeslice", rig.Manifests("chart"), "--reuse-values")
			c.Helm(t, "upgrade", "nodeslice", rig.Manifests("chart"), "--set", "config.claims.kinds={gpu},taintNodes.enabled=true")
			set, err := c.Client.AppsV1().DaemonSets(rig.Namespace).Get(t.Context(), "nodeslice", metav1.GetOptions{})
			rig.Check(t, err)
			agent, machine := startAgentOf(t, c, set)

			// The taint shows that nfd-master has read what the new agent wrote.
			machinetest.CountFatalErrors(t, machine, "0000:13:00.0", 1)
			rig.Check(t, agent.Cmd.Process.Signal(syscall.SIGHUP))
			awaitTaint(t, c, true)
			for event := range changes.ResultChan() {
				n := event.Object.(*corev1.Node)
				if isTainted(n) {
					break
				}
				if diff := cmp.Diff(before["Node/node-a"], n.Labels); diff != "" {
					t.Errorf("the Node's labels changed:\n%s", diff)
				}
			}
			after := allLabels(t, c)
			maps.DeleteFunc(after, func(name string, _ map[string]string) bool { return before[name] == nil })
			if diff := cmp.Diff(before, after); diff != "" {
				t.Errorf("labels (-before +after):\n%s", diff)
			}
		})
	}
}

func recordedNodeFeature(t *testing.T, record string) string {
	archive, err := txtar.ParseFile(filepath.Join(record, "commands.txtar"))
	rig.Check(t, err)
	return string(archive.Files[slices.IndexFunc(archive.Files, func(f txtar.File) bool { return strings.Contains(f.Name, "> gpu-server.json") })].Data)
}

// allLabels returns the labels of the Node, the installed objects and the agents' pods.
func allLabels(t *testing.T, c *rig.Cluster) map[string]map[string]string {
	var list unstructured.UnstructuredList
	kinds := "nodes,nodefeatures,daemonsets,configmaps,serviceaccounts,roles,rolebindings,deviceclasses,validatingadmissionpolicies"
	rig.Check(t, list.UnmarshalJSON([]byte(c.Kubectl(t, "get", kinds, "--namespace", rig.Namespace, "-o", "json"))))
	all := map[string]map[string]string{}
	for _, object := range list.Items {
		if labels := object.GetLabels(); labels != nil && object.GetName() != "control-plane" {
			all[object.GetKind()+"/"+object.GetName()] = labels
		}
		if pod, ok, _ := unstructured.NestedStringMap(object.Object, "spec", "template", "metadata", "labels"); ok {
			all["Pod/"+object.GetName()] = pod
		}
	}
	return all
}

// startAgentOf runs a DaemonSet's agent on node-a until it has published its slices.
func startAgentOf(t *testing.T, c *rig.Cluster, set *appsv1.DaemonSet) (agent *rig.Process, machine string) {
	p := newPod(t, c, set.Namespace, set.Spec.Template.Spec)
	p.awaitPermission(t, "nodefeatures create")
	agent = p.startAgent(t, c)
	rig.Eventually(t, "the slices", func() error { return wantText(rig.JSON(t, c.Slices(t, "node-a")), "gpu-0000-13-00-0") })
	return agent, p.machine
}

func node(t *testing.T, c *rig.Cluster) *corev1.Node {
	n, err := c.Client.CoreV1().Nodes().Get(t.Context(), "node-a", metav1.GetOptions{})
	rig.Check(t, err)
	return n
}
