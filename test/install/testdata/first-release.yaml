# Every value of the first release, none at its default.
enabled: true
global: {cluster: ours}
image: {repository: example.com/nodeslice, tag: "1.0", pullPolicy: Always}
imagePullSecrets: [{name: pull}]
dra: {enabled: true, driver: hw.example.com, kubeletDir: /k/, cdiDir: /etc/cdi}
config:
  version: 1
  probe: {identifiers: true}
  mapping:
    offer:
      - {feature: hw.accelerator, matchExpressions: {vendor: {op: In, value: ["10de"]}}}
      - {feature: hw.nic}
  claims: {kinds: [gpu, nic], deviceAccess: [gpu]}
  agent: {health: {noExecute: [all], recoverAfter: 0s}}
unpublishOnUninstall: true
nodeSelector: {kubernetes.io/os: null, role: training}
tolerations: [{key: nvidia.com/gpu, operator: Exists}]
affinity:
  nodeAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - {weight: 1, preference: {matchExpressions: [{key: a, operator: Exists}]}}
priorityClassName: system-node-critical
podAnnotations: {note: kept}
podLabels: {team: hardware}
resources: {limits: null, requests: {cpu: 1}}
