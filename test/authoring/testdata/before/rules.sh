mkdir rules
cat > rules/gpu.yaml <<'END'
apiVersion: nfd.k8s-sigs.io/v1alpha1
kind: NodeFeatureRule
metadata: {name: gpu}
spec:
  rules:
    - name: nvidia
      labels:
        nvidia: "true"
      matchFeatures:
        - feature: pci.device
          matchExpressions:
            vendor: {op: In, value: ["0x10DE"]}
END
cat > rules/network.yaml <<'END'
apiVersion: nfd.k8s-sigs.io/v1alpha1
kind: NodeFeatureRule
metadata: {name: network}
spec:
  rules:
    - name: fast-rdma
      labels:
        fast-rdma: "true"
      matchFeatures:
        - feature: hw.nic
          matchExpressions:
            rdma: {op: IsTrue}
            speed_mbps: {op: Ge, value: ["800000"]}
END
nodeslice probe --root "$MACHINE" --node-name worker-3 -o yaml > worker-3.yaml
