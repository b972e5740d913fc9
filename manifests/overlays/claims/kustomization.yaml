# ../dra, and pods can claim GPUs and get their device nodes. For another kind,
# add it to config.yaml and its DeviceClass to the resources.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../dra
  - ../../deviceclasses/gpu
configMapGenerator:
  - name: nodeslice
    namespace: node-feature-discovery
    behavior: replace
    files:
      - config.yaml
patches:
  - path: daemonset.yaml
