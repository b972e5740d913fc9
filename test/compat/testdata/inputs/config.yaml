# Every key of the first release, none at its default.
version: 1
probe:
  sources: [accelerator, cpu, disk, memory, nic, pci, system]
  all: true
  identifiers: true
mapping:
  offer:
    - feature: hw.accelerator
      matchExpressions:
        vendor: {op: In, value: ["10de"]}
    - feature: hw.nic
  features:
    hw.nic:
      nameFrom: [name]
      types: {vendor_name: string}
  taints:
    - feature: hw.nic
      matchExpressions:
        numa_node: {op: In, value: ["1"]}
      key: example.com/far
      value: "true"
      effect: NoSchedule
    - {feature: hw.nic, key: example.com/driver, valueFrom: driver, effect: None}
claims:
  kinds: [gpu, nic]
  deviceAccess: [gpu]
agent:
  probeTimeout: 2m
  keepLastGood: 1h
  health:
    debounce: 0s
    recoverAfter: 0s
    keepVanished: 1h
    noExecute: [all]
  yield:
    kernelDrivers: [vfio-pci]
    remember: 1h
