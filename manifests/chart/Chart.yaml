apiVersion: v2
name: nodeslice
description: Publishes each node's hardware as an NFD NodeFeature and as DRA ResourceSlices
version: 0.2.0
appVersion: dev
# ValidatingAdmissionPolicy, and the node's name in a pod's token.
kubeVersion: ">=1.30.0-0"
