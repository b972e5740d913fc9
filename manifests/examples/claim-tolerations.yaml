# Every GPU of a node, the failed ones too: for a pod that runs diagnostics.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: gpu-diagnostics
spec:
  spec:
    devices:
      requests:
        - name: gpus
          exactly:
            deviceClassName: gpu.hw.nodeslice.dev
            allocationMode: All
            tolerations:
              # nodeslice's taint on a failed device. Its value is the reason.
              - key: hw.nodeslice.dev/unhealthy
                operator: Exists
                effect: NoSchedule
              # An administrator's taint: five minutes to finish, then eviction.
              - key: example.com/maintenance
                operator: Exists
                effect: NoExecute
                tolerationSeconds: 300
