image:
  repository: nodeslice
  # Defaults to the chart's appVersion.
  tag: ""
  # Such as sha256:0123...
  digest: ""
  pullPolicy: IfNotPresent
# Defaults to global.imagePullSecrets.
imagePullSecrets: []

nameOverride: ""
fullnameOverride: ""
namespaceOverride: ""

dra:
  # With false, the agent publishes only the NodeFeature, and not as root.
  enabled: true
  driver: hw.nodeslice.dev
  kubeletDir: /var/lib/kubelet
  # Mounted only while config.claims.deviceAccess names a kind.
  cdiDir: /var/run/cdi

# nodeslice's configuration file. Each of claims.kinds gets a DeviceClass.
# agent.importDrivers and agent.taintOtherDrivers bring the permissions that they need.
# probe.kernelLog: /dev/kmsg makes the agent's container privileged.
config:
  version: 1
  claims:
    kinds: []
    deviceAccess: []

# What `nodeslice check new` prints, as a mapping or with --set-file. The agent
# holds its machine to it.
spec: null

# One DaemonSet for each entry, in place of the single one. An entry has a name and
# any values of the agent's pod, which are merged over those of this file. A node
# belongs to the first pool that selects it, and has no agent if none does.
#   - name: gpu
#     nodeSelector: {example.com/role: training}
#     config: {claims: {kinds: [gpu]}}
#   - name: other
pools: []

# The agent remembers its devices and their failures here.
state:
  dir: /var/lib/nodeslice
  # dra.enabled, taintNodes.enabled and config.agent.taintOtherDrivers imply true. With
  # false, the state lasts only as long as the pod. With true, the agent runs as root,
  # who owns the directory.
  onHost: false

# A NodeFeatureRule that taints a Node NoSchedule while it has a failed or missing
# accelerator or a missing NIC. NFD's chart needs master.enableTaints=true.
taintNodes:
  enabled: false

# A container that writes `nvidia-smi -q -x` to a file for the agent. It needs
# NVIDIA's container runtime, as the node's default or through runtimeClassName.
nvidiaSMI:
  enabled: false
  # Any image with glibc, sh and coreutils.
  image: debian:12-slim
  intervalSeconds: 30
  resources:
    requests:
      cpu: 5m
      memory: 32Mi
  securityContext: {}

# A PodMonitor, for the Prometheus operator.
prometheus:
  enable: false
  # Defaults to that of Prometheus.
  scrapeInterval: ""
  labels: {}
# files/alerts.yaml, as a PrometheusRule.
alerts:
  enabled: false
  # Defaults to prometheus.labels.
  labels: {}
  # The names of alerts to leave out.
  disabled: []
  # Where you serve docs/alerts.md. Each alert then links to its entry.
  runbookURL: ""
# files/dashboard.json, as a ConfigMap for Grafana's sidecar.
dashboard:
  enabled: false
  # Defaults to grafana_dashboard: "1".
  labels: {}
  annotations: {}

serviceAccount:
  create: true
  # Defaults to the name of the other objects.
  name: ""
  annotations: {}
rbac:
  create: true
# SecurityContextConstraints for the agents.
openshift:
  enabled: false
# By default it lets metrics in, and the ports 443 and 6443 out. The lists ingress
# and egress replace those rules.
networkPolicy:
  enabled: false
# A Job that removes the published objects after `helm uninstall`. It needs rbac.create.
unpublishOnUninstall: true

nodeSelector:
  kubernetes.io/os: linux
# Nodes with accelerators are usually tainted, and a pod with a claim that a
# taint evicts cannot finish without the agent.
tolerations:
  - operator: Exists
affinity: {}
priorityClassName: ""
runtimeClassName: ""
hostNetwork: false
hostUsers: null
dnsPolicy: ""
# NFD's names for these two, annotations and labels, work too.
podAnnotations: {}
podLabels: {}
podSecurityContext: {}
initContainers: []
extraVolumes: []

daemonsetAnnotations: {}
revisionHistoryLimit: null
# Replaces the default: 10% of the nodes at a time. With DRA and without
# hostNetwork, the new pod starts before the old one stops.
updateStrategy: {}

# Of /healthz, /readyz and /metrics.
port: 8080
extraArgs: []
extraEnvs: []
extraVolumeMounts: []
resources:
  requests:
    cpu: 5m
    memory: 48Mi
  limits:
    memory: 256Mi
# These are merged over the chart's own: no capability, a read-only root, and
# HTTP probes of /healthz and /readyz.
securityContext: {}
livenessProbe: {}
readinessProbe: {}
startupProbe: {}
