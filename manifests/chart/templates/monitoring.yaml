{{- $prometheus := .Values.prometheus | default dict }}
{{- if $prometheus.enable }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "nodeslice.labelledMetadata" (list . $prometheus.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "nodeslice.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: http
      {{- with $prometheus.scrapeInterval }}
      interval: {{ quote . }}
      {{- end }}
      # The alerts and the dashboard go by these two labels.
      relabelings:
        - sourceLabels: [__meta_kubernetes_pod_node_name]
          targetLabel: node
        - replacement: nodeslice
          targetLabel: job
{{- end }}

{{- if (.Values.alerts).enabled }}
{{- $rules := .Files.Get "files/alerts.yaml" | fromYaml }}
{{- $group := first $rules.groups }}
{{- $kept := dict }}
{{- range $group.rules }}
  {{- $_ := set $kept .alert . }}
  {{- if $.Values.alerts.runbookURL }}
    {{- $_ := set .annotations "runbook_url" (print $.Values.alerts.runbookURL "#" (lower .alert)) }}
  {{- end }}
{{- end }}
{{- range .Values.alerts.disabled }}
  {{- $_ := set $group "rules" (without $group.rules (get $kept . | required (print "alerts.disabled: there is no alert " .))) }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "nodeslice.labelledMetadata" (list . (.Values.alerts.labels | default $prometheus.labels)) | nindent 2 }}
spec:
  {{- toYaml $rules | nindent 2 }}
{{- end }}

{{- if (.Values.dashboard).enabled }}
{{- $metadata := include "nodeslice.labelledMetadata" (list . (.Values.dashboard.labels | default (dict "grafana_dashboard" "1"))) | fromYaml }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- /* A dot, which no pool's name has. */}}
  {{- set $metadata "name" (print $metadata.name ".dashboard") | toYaml | nindent 2 }}
  {{- with .Values.dashboard.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  nodeslice.json: |
    {{- .Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
