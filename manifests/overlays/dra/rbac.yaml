- op: add
  path: /rules/-
  value:
    apiGroups: [resource.k8s.io]
    resources: [resourceslices]
    verbs: [get, list, watch, create, patch, delete]
- op: add
  path: /rules/-
  value:
    apiGroups: [resource.k8s.io]
    resources: [resourceclaims]
    verbs: [get, list]
