apiVersion: nfd.k8s-sigs.io/v1alpha1
kind: NodeFeatureRule
metadata: {name: gpus}
spec:
  rules:
    - name: nvidia
      labels: {nvidia: "true"}
      annotations: {cards: nvidia}
      extendedResources: {example.com/cores: "@hw.cpu.cores"}
      taints: [{key: example.com/gpu, value: "true", effect: PreferNoSchedule}]
      matchFeatures:
        - feature: hw.accelerator
          matchExpressions:
            vendor: {op: In, value: ["10de"]}
    - name: amd
      labels: {amd: "true"}
      matchFeatures:
        - feature: hw.accelerator
          matchExpressions:
            vendor: {op: In, value: ["1002"]}
