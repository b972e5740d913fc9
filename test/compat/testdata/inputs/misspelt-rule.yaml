apiVersion: nfd.k8s-sigs.io/v1alpha1
kind: NodeFeatureRule
metadata: {name: misspelt}
spec:
  rules:
    - name: nvidia
      labels: {nvidia: "true"}
      matchFeatures:
        - {feature: hw.accelerator, matchExpressions: {vendr: {op: Exists}}}
