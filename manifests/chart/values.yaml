image:
  repository: nodeslice
  # Defaults to the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

dra:
  # With false, the agent publishes only the NodeFeature, and not as root.
  enabled: true
  driver: hw.nodeslice.dev
  kubeletDir: /var/lib/kubelet
  # Mounted only while config.claims.deviceAccess names a kind.
  cdiDir: /var/run/cdi

# nodeslice's configuration file. Each of claims.kinds gets a DeviceClass.
config:
  version: 1
  claims:
    kinds: []
    deviceAccess: []

# A Job that removes the published objects after `helm uninstall`.
unpublishOnUninstall: true

nodeSelector:
  kubernetes.io/os: linux
# Nodes with accelerators are usually tainted, and a pod with a claim that a
# taint evicts cannot finish without the agent.
tolerations:
  - operator: Exists
affinity: {}
priorityClassName: ""
podAnnotations: {}
podLabels: {}
resources:
  requests:
    cpu: 5m
    memory: 48Mi
  limits:
    memory: 256Mi
