# One NVIDIA GPU. Try it with: nodeslice claim test -c claim-gpu.yaml
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: nvidia-gpu
spec:
  spec:
    devices:
      requests:
        - name: gpu
          exactly:
            deviceClassName: gpu.hw.nodeslice.dev
            selectors:
              # Reading an attribute that a device lacks aborts the allocation, so
              # give each a default.
              - cel:
                  expression: device.attributes["hw.nodeslice.dev"].?vendor.orValue("") == "10de"
