# Labels, a resource and a taint from what the whole machine has.
apiVersion: nfd.k8s-sigs.io/v1alpha1
kind: NodeFeatureRule
metadata:
  name: machine
spec:
  rules:
    - name: matrix-extensions
      labels:
        cpu-matrix: "true"
      matchAny:
        - matchFeatures:
            - feature: hw.isa
              matchExpressions:
                amx_bf16: {op: Exists}
        - matchFeatures:
            - feature: hw.isa
              matchExpressions:
                sme: {op: Exists}
            - feature: hw.cpu
              matchExpressions:
                arch: {op: In, value: ["arm64"]}

    # An @ value copies an attribute. Sizes are in bytes.
    - name: large-memory
      labels:
        large-memory: "true"
        numa-nodes: "@hw.memory.numa_nodes"
      extendedResources:
        example.com/nvme-disks: "@hw.summary.nvme_disks"
      matchFeatures:
        - feature: hw.memory
          matchExpressions:
            total_bytes: {op: Ge, value: ["274877906944"]}

    # nfd-master sets taints only with enableTaints.
    - name: reserve-gpu-nodes
      taints:
        - {key: example.com/gpu, value: "true", effect: PreferNoSchedule}
      matchFeatures:
        - feature: hw.summary
          matchExpressions:
            gpus: {op: Gt, value: ["0"]}
