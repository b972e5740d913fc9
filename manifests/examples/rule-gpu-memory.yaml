# A label for nodes with an NVIDIA GPU of 80 GB or more. It needs no driver.
# Try it with: nodeslice rule test -r rule-gpu-memory.yaml
apiVersion: nfd.k8s-sigs.io/v1alpha1
kind: NodeFeatureRule
metadata:
  name: gpu-memory
spec:
  rules:
    - name: gpu-80gb
      labels:
        gpu-80gb: "true"
      matchFeatures:
        - feature: hw.accelerator
          matchExpressions:
            # 80 GiB. Not memory_bytes: the driver reports less than a card is sold with.
            nominal_memory_bytes: {op: Ge, value: ["85899345920"]}
