# Listed first, and run last.
apiVersion: nfd.k8s-sigs.io/v1alpha1
kind: NodeFeatureRule
metadata: {name: z-back-references}
spec:
  rules:
    - name: ref-label
      labels: {ref-label: "true"}
      matchFeatures:
        - {feature: rule.matched, matchExpressions: {in: {op: IsTrue}}}
    - name: ref-prefixed-does-not-match
      labels: {ref-prefixed-does-not-match: "true"}
      matchFeatures:
        - {feature: rule.matched, matchExpressions: {feature.node.kubernetes.io/in: {op: Exists}}}
    - name: ref-var
      labels: {ref-var: "true"}
      matchFeatures:
        - {feature: rule.matched, matchExpressions: {gpu-count: {op: Gt, value: ["1"]}}}
    - name: ref-absent
      labels: {ref-absent: "true"}
      matchFeatures:
        - {feature: rule.matched, matchExpressions: {in: {op: DoesNotExist}}}
    - name: ref-names
      labelsTemplate: "pci-models={{ len .rule.matched }}"
      matchFeatures:
        - {feature: rule.matched, matchName: {op: InRegexp, value: ["^pci-"]}}
    - name: ref-unresolved
      labels: {ref-unresolved: "true"}
      matchFeatures:
        - {feature: rule.matched, matchExpressions: {cores: {op: In, value: ["@hw.cpu.cores"]}}}
    - name: set-late
      vars: {late: "7"}
      labels: {overridden: late}
      matchFeatures:
        - {feature: system.name, matchExpressions: {nodename: {op: In, value: ["big"]}}}
---
apiVersion: nfd.k8s-sigs.io/v1alpha1
kind: NodeFeatureRule
metadata: {name: a-first}
spec:
  rules:
    - name: ref-before-any-rule
      labels: {ref-before-any-rule: "true"}
      matchFeatures:
        - {feature: rule.matched, matchExpressions: {anything: {op: DoesNotExist}}}
    - name: ref-after-a-miss
      labels: {ref-after-a-miss: "true"}
      matchFeatures:
        - {feature: rule.matched, matchExpressions: {anything: {op: DoesNotExist}}}
    - name: ref-too-early
      labels: {ref-too-early: "true"}
      matchFeatures:
        - {feature: rule.matched, matchExpressions: {late: {op: Exists}}}
    - name: set-early
      labels: {overridden: early, reads-late: "@rule.matched.late"}
---
apiVersion: nfd.k8s-sigs.io/v1alpha1
kind: NodeFeatureRule
metadata: {name: ops}
spec:
  rules:
    - name: in
      labels: {in: "true"}
      matchFeatures:
        - {feature: hw.cpu, matchExpressions: {cores: {op: In, value: ["64", "128"]}}}
    - name: not-in
      labels: {not-in: "true"}
      matchFeatures:
        - {feature: hw.cpu, matchExpressions: {cores: {op: NotIn, value: ["64"]}}}
    - name: not-in-absent
      labels: {not-in-absent: "true"}
      matchFeatures:
        - {feature: hw.cpu, matchExpressions: {smt: {op: NotIn, value: ["true"]}}}
    - name: regexp
      labels: {regexp: "true"}
      matchFeatures:
        - {feature: hw.cpu, matchExpressions: {model_name: {op: InRegexp, value: ["^Intel", "EPYC"]}}}
    - name: exists
      labels: {exists: "true"}
      matchFeatures:
        - {feature: hw.cpu, matchExpressions: {smt: {op: Exists}}}
    - name: does-not-exist
      labels: {does-not-exist: "true"}
      matchFeatures:
        - {feature: hw.cpu, matchExpressions: {smt: {op: DoesNotExist}}}
    - name: is-true
      labels: {is-true: "true"}
      matchFeatures:
        - {feature: kernel.selinux, matchExpressions: {enabled: {op: IsTrue}}}
    - name: is-false
      labels: {is-false: "true"}
      matchFeatures:
        - {feature: kernel.selinux, matchExpressions: {enabled: {op: IsFalse}}}
    - name: gt
      labels: {gt: "true"}
      matchFeatures:
        - {feature: hw.cpu, matchExpressions: {cores: {op: Gt, value: ["16"]}}}
    - name: ge
      labels: {ge: "true"}
      matchFeatures:
        - {feature: hw.cpu, matchExpressions: {cores: {op: Ge, value: ["16"]}}}
    - name: lt
      labels: {lt: "true"}
      matchFeatures:
        - {feature: hw.cpu, matchExpressions: {cores: {op: Lt, value: ["16"]}}}
    - name: le
      labels: {le: "true"}
      matchFeatures:
        - {feature: hw.cpu, matchExpressions: {cores: {op: Le, value: ["16"]}}}
    - name: gt-lt
      labels: {gt-lt: "true"}
      matchFeatures:
        - {feature: hw.cpu, matchExpressions: {cores: {op: GtLt, value: ["8", "64"]}}}
    - name: ge-le
      labels: {ge-le: "true"}
      matchFeatures:
        - {feature: hw.cpu, matchExpressions: {cores: {op: GeLe, value: ["8", "16"]}}}
    - name: version-gt
      labels: {version-gt: "true"}
      matchFeatures:
        - {feature: kernel.version, matchExpressions: {full: {op: Gt, value: ["5.15"], type: version}}}
    - name: version-ge
      labels: {version-ge: "true"}
      matchFeatures:
        - {feature: kernel.version, matchExpressions: {full: {op: Ge, value: ["6.8.0"], type: version}}}
    - name: version-lt
      labels: {version-lt: "true"}
      matchFeatures:
        - {feature: kernel.version, matchExpressions: {full: {op: Lt, value: ["6"], type: version}}}
    - name: version-le
      labels: {version-le: "true"}
      matchFeatures:
        - {feature: kernel.version, matchExpressions: {full: {op: Le, value: ["5.15.0"], type: version}}}
    - name: version-gt-lt
      labels: {version-gt-lt: "true"}
      matchFeatures:
        - {feature: kernel.version, matchExpressions: {full: {op: GtLt, value: ["5.15", "7"], type: version}}}
    - name: version-ge-le
      labels: {version-ge-le: "true"}
      matchFeatures:
        - {feature: hw.accelerator, matchExpressions: {driver_version: {op: GeLe, value: ["550", "580.159.4"], type: version}}}
    - name: flag
      labels: {flag: "true"}
      matchFeatures:
        - {feature: cpu.cpuid, matchExpressions: {AVX2: {op: Exists}, AMXBF16: {op: Exists}}}
    - name: flag-absent
      labels: {flag-absent: "true"}
      matchFeatures:
        - {feature: kernel.loadedmodule, matchExpressions: {vfio_pci: {op: DoesNotExist}}}
    - name: flag-has-no-value
      labels: {flag-has-no-value: "true"}
      matchFeatures:
        - {feature: cpu.cpuid, matchExpressions: {AVX2: {op: IsTrue}}}
    - name: flag-and-attribute
      labels: {flag-and-attribute: "true"}
      matchFeatures:
        - {feature: cpu.cpuid, matchExpressions: {AVX2: {op: Exists}, AVX10_VERSION: {op: Ge, value: ["1"]}}}
    - name: missing-feature
      labels: {missing-feature: "true"}
      matchFeatures:
        - {feature: usb.device, matchExpressions: {vendor: {op: DoesNotExist}}}
    - name: upper-case-feature
      labels: {upper-case-feature: "true"}
      matchFeatures:
        - {feature: HW.CPU, matchExpressions: {cores: {op: Exists}}}
    - name: bare-term
      labels: {bare-term: "true"}
      matchFeatures:
        - {feature: hw.accelerator}
    - name: empty-expressions
      labels: {empty-expressions: "true"}
      matchFeatures:
        - {feature: hw.accelerator, matchExpressions: {}}
    - name: no-terms
      labels: {no-terms: "true"}
    - name: one-device
      labels: {one-device: "true"}
      matchFeatures:
        - {feature: hw.accelerator, matchExpressions: {vendor: {op: In, value: ["1002"]}, memory_bytes: {op: Gt, value: ["70000000000"]}}}
    - name: two-devices
      labels: {two-devices: "true"}
      matchFeatures:
        - {feature: hw.accelerator, matchExpressions: {vendor: {op: In, value: ["1002"]}}}
        - {feature: hw.accelerator, matchExpressions: {memory_bytes: {op: Gt, value: ["70000000000"]}}}
    - name: name-in
      labels: {name-in: "true"}
      matchFeatures:
        - {feature: cpu.cpuid, matchName: {op: In, value: ["SSE4"]}}
    - name: name-of-instance
      labels: {name-of-instance: "true"}
      matchFeatures:
        - {feature: pci.device, matchName: {op: InRegexp, value: ["^sriov"]}}
    - name: name-and-expressions
      labels: {name-and-expressions: "true"}
      matchFeatures:
        - {feature: hw.cpu, matchExpressions: {cores: {op: Gt, value: ["8"]}}, matchName: {op: In, value: ["smt"]}}
    - name: any
      labels: {any: "true"}
      matchAny:
        - matchFeatures: [{feature: hw.cpu, matchExpressions: {cores: {op: In, value: ["8"]}}}]
        - matchFeatures: [{feature: hw.accelerator, matchExpressions: {kind: {op: In, value: ["gpu"]}}}, {feature: hw.cpu, matchExpressions: {cores: {op: Gt, value: ["32"]}}}]
    - name: any-and-all
      labels: {any-and-all: "true"}
      matchFeatures:
        - {feature: hw.cpu, matchExpressions: {cores: {op: Gt, value: ["8"]}}}
      matchAny:
        - matchFeatures: [{feature: hw.cpu, matchExpressions: {cores: {op: In, value: ["8"]}}}]
        - matchFeatures: [{feature: hw.accelerator, matchExpressions: {kind: {op: In, value: ["gpu"]}}}]
    - name: fails-not-a-number
      labels: {fails-not-a-number: "true"}
      matchFeatures:
        - {feature: hw.nic, matchExpressions: {speed_mbps: {op: Ge, value: ["100000"]}}}
    - name: fails-regexp
      labels: {fails-regexp: "true"}
      matchFeatures:
        - {feature: hw.cpu, matchExpressions: {model_name: {op: InRegexp, value: ["("]}}}
    - name: fails-value-count
      labels: {fails-value-count: "true"}
      matchFeatures:
        - {feature: hw.cpu, matchExpressions: {cores: {op: Gt, value: ["1", "2"]}}}
    - name: fails-bounds
      labels: {fails-bounds: "true"}
      matchFeatures:
        - {feature: hw.cpu, matchExpressions: {cores: {op: GeLe, value: ["8", "8"]}}}
    - name: fails-in-first-branch
      labels: {fails-in-first-branch: "true"}
      matchAny:
        - matchFeatures: [{feature: hw.nic, matchExpressions: {speed_mbps: {op: Gt, value: ["1"]}}}]
        - matchFeatures: [{feature: hw.cpu, matchExpressions: {cores: {op: Exists}}}]
    - name: stops-before-failing-branch
      labels: {stops-before-failing-branch: "true"}
      matchAny:
        - matchFeatures: [{feature: hw.cpu, matchExpressions: {cores: {op: Exists}}}]
        - matchFeatures: [{feature: hw.nic, matchExpressions: {speed_mbps: {op: Gt, value: ["1"]}}}]
---
apiVersion: nfd.k8s-sigs.io/v1alpha1
kind: NodeFeatureRule
metadata: {name: outputs}
spec:
  rules:
    - name: merged
      labels: {tier: "@vendor.info.tier"}
      matchFeatures:
        - {feature: vendor.info, matchExpressions: {tier: {op: Exists}}}
    - name: dynamic
      labels: {cores: "@hw.cpu.cores", illegal: "@vendor.info.words", of-instance: "@hw.nic.name", short: "@hw.cpu"}
    - name: namespaces
      labels:
        example.com/a: "true"
        profile.node.kubernetes.io/b: "true"
        sub.feature.node.kubernetes.io/c: "true"
        kubernetes.io/d: "true"
        node-role.kubernetes.io/e: "true"
        k8s.io/f: "true"
        a.denied.example/g: "true"
        kept.denied.example/h: "true"
      matchFeatures:
        - {feature: system.name, matchExpressions: {nodename: {op: In, value: ["big"]}}}
    - name: label-syntax
      labels: {empty: "", "bad key": x, bad-value: "a b", long: xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx}
      matchFeatures:
        - {feature: system.name, matchExpressions: {nodename: {op: In, value: ["big"]}}}
    - name: twins
      labels: {pair: bare, feature.node.kubernetes.io/pair: prefixed, from-worker: overridden}
      matchFeatures:
        - {feature: system.name, matchExpressions: {nodename: {op: In, value: ["big"]}}}
    - name: annotations
      annotations: {note: "any text, even @hw.cpu.cores", example.com/b: "@hw.cpu.cores", kubernetes.io/c: x, profile.node.kubernetes.io/d: x}
      matchFeatures:
        - {feature: hw.accelerator, matchExpressions: {kind: {op: In, value: ["gpu"]}}}
    - name: resources
      extendedResources:
        cores: "@hw.cpu.cores"
        half: "0.5"
        example.com/memory: "@hw.memory.total_bytes"
        example.com/thousand: "1000"
        example.com/size: 1Gi
        example.com/word: many
        kubernetes.io/denied: "1"
      matchFeatures:
        - {feature: hw.cpu, matchExpressions: {cores: {op: Exists}}}
    - name: taints
      taints:
        - {key: example.com/gpu, value: first, effect: NoSchedule}
        - {key: example.com/gpu, effect: NoExecute}
        - {key: feature.node.kubernetes.io/special, value: "true", effect: PreferNoSchedule}
        - {key: bare, effect: NoSchedule}
        - {key: node.kubernetes.io/denied, effect: NoSchedule}
        - {key: example.com/effect, effect: Sometimes}
      matchFeatures:
        - {feature: hw.accelerator, matchExpressions: {kind: {op: In, value: ["gpu"]}}}
    - name: taint-again
      taints: [{key: example.com/gpu, value: second, effect: NoSchedule}]
      matchFeatures:
        - {feature: system.name, matchExpressions: {nodename: {op: In, value: ["big"]}}}
    - name: template-instances
      labelsTemplate: |
        {{ range .pci.device }}pci-{{ .class }}_{{ .vendor }}=true
        {{ end }}
        functions={{ len .pci.device }}
      matchFeatures:
        - {feature: pci.device, matchExpressions: {class: {op: InRegexp, value: ["^0[23]"]}}}
    - name: template-flags
      labelsTemplate: "{{ range .cpu.cpuid }}isa-{{ .Name | lower }}=true\n{{ end }}"
      matchFeatures:
        - {feature: cpu.cpuid, matchName: {op: InRegexp, value: ["^AVX512"]}}
    - name: template-sprig
      labelsTemplate: 'model={{ (first .hw.cpu).Value | replace " " "-" | trunc 12 }}'
      matchFeatures:
        - {feature: hw.cpu, matchExpressions: {model_name: {op: Exists}}}
    - name: template-and-static
      labels: {both: static}
      labelsTemplate: "both=template\nvia-template=@hw.cpu.cores"
      matchFeatures:
        - {feature: hw.accelerator, matchExpressions: {kind: {op: In, value: ["gpu"]}}}
    - name: template-each-branch
      labelsTemplate: "{{ range .hw.nic }}nic-{{ .name }}=true\n{{ end }}"
      matchAny:
        - matchFeatures: [{feature: hw.nic, matchExpressions: {rdma: {op: IsTrue}}}]
        - matchFeatures: [{feature: hw.nic, matchExpressions: {rdma: {op: IsFalse}}}]
    - name: template-no-terms
      labelsTemplate: never=true
    - name: fails-missing-key
      labels: {lost: "true"}
      labelsTemplate: "{{ range .hw.accelerator }}v={{ .driver_version }}\n{{ end }}"
      matchFeatures:
        - {feature: hw.accelerator, matchExpressions: {kind: {op: In, value: ["gpu"]}}}
    - name: fails-no-value
      labelsTemplate: only-a-key
      matchFeatures:
        - {feature: hw.accelerator, matchExpressions: {kind: {op: In, value: ["gpu"]}}}
    - name: fails-to-parse
      labelsTemplate: "{{ range }}"
      matchFeatures:
        - {feature: hw.accelerator, matchExpressions: {kind: {op: In, value: ["gpu"]}}}
    - name: count
      varsTemplate: "gpu-count={{ len .hw.accelerator }}"
      extendedResources: {example.com/gpus: "@rule.matched.gpu-count"}
      matchFeatures:
        - {feature: hw.accelerator, matchExpressions: {kind: {op: In, value: ["gpu"]}}}
    - name: refused-resource
      extendedResources: {example.com/half: "0.5"}
      matchFeatures:
        - {feature: system.name, matchExpressions: {nodename: {op: In, value: ["refused-resource"]}}}
    - name: refused-taint
      taints: [{key: example.com/good, effect: NoSchedule}, {key: example.com/bad, value: "a b", effect: NoSchedule}]
      matchFeatures:
        - {feature: system.name, matchExpressions: {nodename: {op: In, value: ["refused-taint"]}}}
---
apiVersion: nfd.k8s-sigs.io/v1alpha1
kind: NodeFeatureGroup
metadata: {name: group, namespace: node-feature-discovery}
spec:
  featureGroupRules:
    - name: sees-no-rule-output
      matchFeatures:
        - {feature: rule.matched, matchExpressions: {no-terms: {op: Exists}}}
    - name: with-gpus
      vars: {gpu: "true"}
      matchFeatures:
        - {feature: hw.accelerator, matchExpressions: {kind: {op: In, value: ["gpu"]}}}
    - name: few-cores
      matchFeatures:
        - {feature: rule.matched, matchExpressions: {gpu: {op: DoesNotExist}}}
        - {feature: hw.cpu, matchExpressions: {cores: {op: Lt, value: ["10"]}}}
