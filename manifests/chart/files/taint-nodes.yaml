# Keeps new pods off a node that has a failed or missing accelerator, or a missing
# NIC. nfd-master sets taints only with enableTaints: true in its configuration.
apiVersion: nfd.k8s-sigs.io/v1alpha1
kind: NodeFeatureRule
metadata:
  name: nodeslice-taints
spec:
  rules:
    - name: hardware-fault
      taints:
        - key: feature.node.kubernetes.io/hw-fault
          value: "true"
          effect: NoSchedule
      matchAny:
        - matchFeatures:
            - feature: hw.accelerator
              matchExpressions:
                health: {op: In, value: [failed]}
        - matchFeatures:
            - feature: hw.finding
              matchExpressions:
                check: {op: In, value: [missing-accelerator, missing-nic]}
                severity: {op: In, value: [failed]}
