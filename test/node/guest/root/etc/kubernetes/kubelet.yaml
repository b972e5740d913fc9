apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
enableServer: false
authentication:
  webhook:
    enabled: false
authorization:
  mode: AlwaysAllow
resolvConf: ""
# Nothing answers there, but without an address every pod gets warnings.
clusterDNS: [10.96.0.10]
# The guest has no disk and no iptables.
localStorageCapacityIsolation: false
makeIPTablesUtilChains: false
evictionHard:
  memory.available: 10Mi
runtimeRequestTimeout: 10m
