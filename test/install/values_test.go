package install

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/nodeslice/nodeslice/internal/testing/machinetest"
	"github.com/nodeslice/nodeslice/test/rig"
)

// valuesFile returns the flag that gives Helm a file of values.
func valuesFile(t *testing.T, values string) string {
	file := filepath.Join(t.TempDir(), "values.yaml")
	rig.Check(t, os.WriteFile(file, []byte(values), 0o600))
	return "--values=" + file
}

// wantYAML compares a part of an object with the YAML for it.
func wantYAML[T any](t *testing.T, got T, text string) {
	t.Helper()
	var want T
	rig.Check(t, yaml.UnmarshalStrict([]byte(text), &want))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func podOf(t *testing.T, rendered string) corev1.PodSpec {
	return objects[appsv1.DaemonSet](t, rendered, "DaemonSet")[0].Spec.Template.Spec
}

func last[T any](list []T) T { return list[len(list)-1] }

func TestValuesReachTheirFields(t *testing.T) {
	rendered := chart(t, "--values=testdata/production.yaml")
	set := objects[appsv1.DaemonSet](t, rendered, "DaemonSet")[0]
	pod := set.Spec.Template.Spec
	agent := pod.Containers[0]

	wantYAML(t, set.ObjectMeta, `{name: inventory, namespace: hardware, annotations: {owner: platform},
  labels: {app.kubernetes.io/name: probe, app.kubernetes.io/instance: nodeslice}}`)
	wantYAML(t, set.Spec.UpdateStrategy, "type: OnDelete")
	wantYAML(t, set.Spec.RevisionHistoryLimit, "0")
	wantYAML(t, []string{set.Spec.Template.Labels["team"], set.Spec.Template.Annotations["note"]}, "[hardware, kept]")
	wantYAML(t, []string{pod.ServiceAccountName, string(pod.DNSPolicy), *pod.RuntimeClassName, pod.InitContainers[0].Name, pod.ImagePullSecrets[0].Name},
		"[agent, ClusterFirstWithHostNet, nvidia, wait, pull]")
	wantYAML(t, []bool{pod.HostNetwork, *pod.HostUsers}, "[true, true]")
	wantYAML(t, pod.SecurityContext, "{runAsGroup: 1000680000}")
	wantYAML(t, last(pod.Volumes), "{name: names, configMap: {name: pci-ids}}")

	wantYAML(t, agent.Image, "example.com/nodeslice:v1@sha256:"+strings.Repeat("ab", 32))
	wantYAML(t, []string{agent.Args[3], last(agent.Args)}, `["--listen=:9400", --log-format=json]`)
	wantYAML(t, agent.Ports, "[{name: http, containerPort: 9400}]")
	wantYAML(t, last(agent.Env), "{name: NODESLICE_PCI_IDS, value: /names/pci.ids}")
	wantYAML(t, last(agent.VolumeMounts), "{name: names, mountPath: /names}")
	wantYAML(t, agent.LivenessProbe, "{httpGet: {path: /healthz, port: http}, periodSeconds: 60, timeoutSeconds: 10, failureThreshold: 6}")
	wantYAML(t, agent.ReadinessProbe, "{tcpSocket: {port: http}, periodSeconds: 10, timeoutSeconds: 10}")
	wantYAML(t, agent.StartupProbe, "{httpGet: {path: /healthz, port: http}, timeoutSeconds: 10, failureThreshold: 30}")
	wantYAML(t, agent.SecurityContext, `{runAsUser: 0, runAsNonRoot: false, allowPrivilegeEscalation: false, readOnlyRootFilesystem: false,
  capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}, seLinuxOptions: {type: spc_t}}`)

	// Everything that names the account must follow it.
	const user = "system:serviceaccount:hardware:agent"
	wantYAML(t, objects[corev1.ServiceAccount](t, rendered, "ServiceAccount")[0].Annotations, "{role: reader}")
	wantYAML(t, objects[rbacv1.RoleBinding](t, rendered, "RoleBinding")[0].Subjects, "[{kind: ServiceAccount, name: agent, namespace: hardware}]")
	if got := objects[admissionv1.ValidatingAdmissionPolicy](t, rendered, "ValidatingAdmissionPolicy")[0].Spec.MatchConditions[0].Expression; !strings.Contains(got, "'"+user+"'") {
		t.Errorf("the policy holds for %s", got)
	}
	scc := objects[map[string]any](t, rendered, "SecurityContextConstraints")[0]
	wantYAML(t, []any{scc["users"], scc["allowHostNetwork"], scc["allowPrivilegedContainer"]}, `[["`+user+`"], true, false]`)
}

func TestServerTakesTheValues(t *testing.T) {
	c := rig.StartWith(t, rig.Options{Flags: []string{"--allow-privileged"}})
	c.Kubectl(t, "create", "namespace", "hardware")
	for _, values := range []string{"production", "pools"} {
		c.Helm(t, "install", values, rig.Manifests("chart"), "--values=testdata/"+values+".yaml", "--set", "openshift.enabled=false,dashboard.enabled=true,taintNodes.enabled=true")
	}
}

func TestOwnAccountAndRoles(t *testing.T) {
	rendered := chart(t, "--set", "serviceAccount.create=false,serviceAccount.name=ours,rbac.create=false")
	if got := podOf(t, rendered).ServiceAccountName; got != "ours" || strings.Contains(rendered, "rbac.authorization") || strings.Contains(rendered, "kind: ServiceAccount") {
		t.Errorf("got the account %q in:\n%s", got, rendered)
	}
}

func TestMonitoringValues(t *testing.T) {
	rendered := chart(t, valuesFile(t, `
prometheus: {enable: true, scrapeInterval: 1m, labels: {release: ours}}
alerts: {enabled: true, disabled: [NodesliceDeviceFailed], runbookURL: "https://example.com/alerts"}
dashboard: {enabled: true}`))
	monitor, rule := objects[map[string]any](t, rendered, "PodMonitor")[0], objects[map[string]any](t, rendered, "PrometheusRule")[0]
	for _, object := range []map[string]any{monitor, rule} {
		wantYAML(t, (&unstructured.Unstructured{Object: object}).GetLabels()["release"], "ours")
	}
	wantYAML(t, monitor["spec"], `
selector: {matchLabels: {app.kubernetes.io/name: nodeslice, app.kubernetes.io/instance: nodeslice}}
podMetricsEndpoints:
- port: http
  interval: 1m
  relabelings: [{sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: node}, {replacement: nodeslice, targetLabel: job}]`)
	rules := rig.JSON(t, rule["spec"])
	if strings.Contains(rules, "NodesliceDeviceFailed") || !strings.Contains(rules, "https://example.com/alerts#nodesliceagentdown") || !strings.Contains(rules, "{{ $labels.node }}") {
		t.Errorf("got %s", rules)
	}

	plain, err := os.ReadFile(rig.Manifests("chart/files/dashboard.json"))
	rig.Check(t, err)
	if !slices.ContainsFunc(objects[corev1.ConfigMap](t, rendered, "ConfigMap"), func(m corev1.ConfigMap) bool {
		return m.Labels["grafana_dashboard"] == "1" && m.Data["nodeslice.json"] == string(plain)
	}) {
		t.Error("no ConfigMap has the dashboard")
	}
}

// Helm reads every number as a float, and a spec has large ones.
func TestSpecComesThroughWhole(t *testing.T) {
	binary, machine := rig.Nodeslice(t), machinetest.Dir(t, "gpu-server")
	spec, file := rig.MustRun(t, binary, "check", "new", machine), filepath.Join(t.TempDir(), "spec.yaml")
	rig.Check(t, os.WriteFile(file, []byte(spec), 0o600))
	for _, flag := range []string{"--set-file=spec=" + file, valuesFile(t, "spec:\n  "+strings.ReplaceAll(spec, "\n", "\n  "))} {
		got := objects[corev1.ConfigMap](t, chart(t, flag), "ConfigMap")[0].Data["spec.yaml"]
		wantYAML(t, parse(t, got), spec)
		rig.Check(t, os.WriteFile(file, []byte(got), 0o600))
		rig.MustRun(t, binary, "check", machine, "--spec", file)
	}
}

func volumeNamed(pod corev1.PodSpec, name string) corev1.VolumeSource {
	return pod.Volumes[slices.IndexFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == name })].VolumeSource
}

func TestOnlyKmsgNeedsPrivilege(t *testing.T) {
	pod := podOf(t, chart(t, "--set", "config.probe.kernelLog=/dev/kmsg,dra.enabled=false"))
	wantYAML(t, pod.Containers[0].SecurityContext, "{privileged: true, runAsUser: 0, runAsGroup: 0, runAsNonRoot: false, readOnlyRootFilesystem: true}")
	wantYAML(t, volumeNamed(pod, "kmsg"), "hostPath: {path: /dev/kmsg, type: CharDevice}")
	if diff := cmp.Diff(podOf(t, chart(t)), podOf(t, chart(t, "--set", "config.probe.kernelLog=/logs/kern.log"))); diff != "" {
		t.Errorf("a plain file changes the pod:\n%s", diff)
	}
}

// The kubelet or the API server would refuse a context that contradicts itself.
func TestSecurityContextsAgreeWithThemselves(t *testing.T) {
	for _, value := range []string{"securityContext.runAsNonRoot=true", "podSecurityContext.runAsNonRoot=true"} {
		wantYAML(t, podOf(t, chart(t, "--set", value)).Containers[0].SecurityContext.RunAsUser, "65534")
	}
	pod := podOf(t, chart(t, "--set", "config.probe.kernelLog=/dev/kmsg,securityContext.allowPrivilegeEscalation=false"))
	wantYAML(t, pod.Containers[0].SecurityContext.AllowPrivilegeEscalation, "null")

	rendered := chart(t, "--set", "openshift.enabled=true,nvidiaSMI.enabled=true,nvidiaSMI.securityContext.runAsUser=0,nvidiaSMI.securityContext.capabilities.add={SYS_ADMIN}")
	wantYAML(t, last(podOf(t, rendered).Containers).SecurityContext.RunAsNonRoot, "false")
	if !strings.Contains(rendered, `allowedCapabilities: ["SYS_ADMIN"]`) {
		t.Error("the SCC does not allow the capability of nvidia-smi's container")
	}
}

// The rule that taints a node for a missing device needs an agent that remembers it.
func TestStateOnTheHost(t *testing.T) {
	for _, value := range []string{"dra.enabled=true", "state.onHost=true", "taintNodes.enabled=true"} {
		pod := podOf(t, chart(t, "--set", "dra.enabled=false,state.dir=/data/nodeslice", "--set", value))
		wantYAML(t, volumeNamed(pod, "state"), "hostPath: {path: /data/nodeslice, type: DirectoryOrCreate}")
		wantYAML(t, pod.Containers[0].SecurityContext.RunAsUser, "0")
	}
}

// The container's script runs here, with a stand-in for nvidia-smi that reports a lost
// GPU once, and then stops half-way.
func TestNvidiaSMIContainer(t *testing.T) {
	rendered, dir := chart(t, "--set", "nvidiaSMI.enabled=true"), t.TempDir()
	writer := podOf(t, rendered).Containers[1]
	if config := objects[corev1.ConfigMap](t, rendered, "ConfigMap")[0].Data["config.yaml"]; !strings.Contains(config, "nvidiaSMI: "+writer.Env[0].Value) {
		t.Errorf("the container writes %s, and the agent has:\n%s", writer.Env[0].Value, config)
	}

	const standIn = "#!/bin/sh\nif [ -e \"$REPORT\" ]; then echo '<half'; exit 9; fi\necho \"$*</nvidia_smi_log>\"; exit 15\n"
	rig.Check(t, os.WriteFile(filepath.Join(dir, "nvidia-smi"), []byte(standIn), 0o755))
	report := filepath.Join(dir, "report.xml")
	script := rig.Spawn(t, []string{"PATH=" + dir + ":" + os.Getenv("PATH"), "REPORT=" + report, "INTERVAL=0.1"}, writer.Command[0], writer.Command[1:]...)
	rig.Eventually(t, "the failure", func() error { return wantText(script.Log(), "status 9") })
	got, err := os.ReadFile(report)
	if rig.Check(t, err); string(got) != "-q -x</nvidia_smi_log>\n" {
		t.Errorf("the report is %q", got)
	}
	rig.Check(t, script.Cmd.Process.Signal(syscall.SIGTERM))
	<-script.Done()
}

func parse(t *testing.T, text string) (value any) {
	t.Helper()
	rig.Check(t, yaml.Unmarshal([]byte(text), &value))
	return value
}

func wantText(got, part string) error {
	if !strings.Contains(got, part) {
		return fmt.Errorf("%q is not in %q", part, got)
	}
	return nil
}
