apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: one}
spec:
  devices:
    requests: [{name: gpu, exactly: {deviceClassName: gpu.hw.nodeslice.dev}}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: too-many}
spec:
  devices:
    requests: [{name: gpu, exactly: {deviceClassName: gpu.hw.nodeslice.dev, count: 5}}]
