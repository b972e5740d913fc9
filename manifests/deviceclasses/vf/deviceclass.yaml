apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: vf.hw.nodeslice.dev
  labels:
    app.kubernetes.io/name: nodeslice
spec:
  selectors:
    - cel:
        expression: >-
          device.driver == "hw.nodeslice.dev" &&
          device.attributes["hw.nodeslice.dev"].feature == "hw.vf"
