# Labels for GPU nodes. Try them with: nodeslice rule test -r rule-gpus.yaml
apiVersion: nfd.k8s-sigs.io/v1alpha1
kind: NodeFeatureRule
metadata:
  name: gpus
spec:
  rules:
    # All expressions of one term must hold for the same device.
    - name: nvidia-gpu
      labels:
        nvidia-gpu: "true"
      # The template sees only the devices that matched.
      labelsTemplate: |
        nvidia-gpu.count={{ len .hw.accelerator }}
      matchFeatures:
        - feature: hw.accelerator
          matchExpressions:
            kind: {op: In, value: ["gpu"]}
            vendor: {op: In, value: ["10de"]}
            health: {op: NotIn, value: ["failed"]}

    # rule.matched holds the labels of earlier rules, as they are written there.
    - name: training-node
      labels:
        training-node: "true"
      matchFeatures:
        - feature: rule.matched
          matchExpressions:
            nvidia-gpu.count: {op: Ge, value: ["4"]}
        - feature: hw.nic
          matchExpressions:
            rdma: {op: IsTrue}
            speed_mbps: {op: Ge, value: ["100000"]}
