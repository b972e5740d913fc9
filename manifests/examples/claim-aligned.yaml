# Two GPUs and an RDMA port, all under one PCIe root.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: gpus-beside-rdma
spec:
  spec:
    devices:
      requests:
        - name: gpus
          exactly:
            deviceClassName: gpu.hw.nodeslice.dev
            count: 2
        - name: nic
          exactly:
            deviceClassName: nic.hw.nodeslice.dev
            selectors:
              - cel:
                  expression: device.attributes["hw.nodeslice.dev"].?rdma.orValue(false)
      constraints:
        - matchAttribute: resource.kubernetes.io/pcieRoot
