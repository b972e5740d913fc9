# One NVIDIA GPU of 80 GB or more. Try it with: nodeslice claim test -c claim-gpu-memory.yaml
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: gpu-80gb
spec:
  spec:
    devices:
      requests:
        - name: gpu
          exactly:
            deviceClassName: gpu.hw.nodeslice.dev
            selectors:
              - cel:
                  expression: >-
                    device.capacity["hw.nodeslice.dev"].?nominal_memory_bytes.orValue(quantity("0")).compareTo(quantity("80Gi")) >= 0
