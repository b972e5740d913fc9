# Publishes the NodeFeature and ResourceSlices, and serves the kubelet. No kind
# of device can be claimed yet: see ../claims.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
patches:
  - path: daemonset.yaml
  - path: rbac.yaml
    target:
      kind: ClusterRole
