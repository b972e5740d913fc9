{{- if (.Values.networkPolicy).enabled }}
{{- $default := `
ingress:
  - ports: [{protocol: TCP, port: http}]
egress:
  - ports: [{protocol: TCP, port: 443}, {protocol: TCP, port: 6443}]
` | fromYaml }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "nodeslice.namespacedMetadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "nodeslice.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- range $direction, $rules := $default }}
  {{- dict $direction (dig $direction $rules $.Values.networkPolicy) | toYaml | nindent 2 }}
  {{- end }}
{{- end }}
