# ../claims, and a pod gets a GPU by `limits: {amd.com/gpu: 1}`, with no claim. For
# another name, change it both here and in config.yaml.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../claims
configMapGenerator:
  - name: nodeslice
    namespace: node-feature-discovery
    behavior: replace
    files:
      - config.yaml
patches:
  - target: {kind: DeviceClass, name: gpu.hw.nodeslice.dev}
    patch: |
      - {op: add, path: /spec/extendedResourceName, value: amd.com/gpu}
