# Holds the permission of rbac.yaml to the agent's own node.
- op: add
  path: /spec/matchConstraints/resourceRules/-
  value:
    apiGroups: [resource.k8s.io]
    apiVersions: ["*"]
    resources: [devicetaintrules]
    operations: [CREATE, UPDATE, DELETE]
- op: add
  path: /spec/validations/-
  value:
    expression: >-
      request.resource.resource != 'devicetaintrules' || variables.objects.all(o,
      o.spec.?deviceSelector.?pool.orValue('') == variables.node &&
      has(o.spec.deviceSelector.driver) && has(o.spec.deviceSelector.device))
    reason: Forbidden
    messageExpression: "'the nodeslice agent on ' + variables.node + ' may taint only single devices in the pool of that name'"
# The key also keeps it from lifting a cordon.
- op: add
  path: /spec/validations/-
  value:
    expression: >-
      request.resource.resource != 'devicetaintrules' || variables.objects.all(o,
      o.spec.taint.key == 'hw.nodeslice.dev/unhealthy' && o.spec.taint.effect == 'NoSchedule')
    reason: Forbidden
    message: the nodeslice agent may write only the taint hw.nodeslice.dev/unhealthy, with the effect NoSchedule
- op: add
  path: /spec/validations/-
  value:
    expression: >-
      request.resource.resource != 'devicetaintrules' || request.operation != 'CREATE' ||
      object.metadata.name.startsWith(variables.node + '-nodeslice-')
    reason: Forbidden
    message: the name of a nodeslice agent's DeviceTaintRule must start with that of its node
