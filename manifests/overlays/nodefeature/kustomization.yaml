# Publishes only the NodeFeature, as an ordinary user with no writable host mount.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
