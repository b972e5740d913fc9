cat > four-gpus.yaml <<'END'
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: four-gpus}
spec:
  devices:
    requests:
      - name: gpus
        exactly: {deviceClassName: gpu.hw.nodeslice.dev, count: 4}
END
mkdir nodes
nodeslice probe --root "$MACHINE" --node-name gpu-1 -o yaml > nodes/gpu-1.yaml
# The last GPU of gpu-2 has failed.
nodeslice probe --root "$MACHINE" --node-name gpu-2 -o yaml |
	awk '/ address: / {last = /0000:94:00.0/} last && sub(/health: ok/, "health: failed") {print; sub(/health: failed/, "health_reason: aer-fatal")} {print}' > nodes/gpu-2.yaml
