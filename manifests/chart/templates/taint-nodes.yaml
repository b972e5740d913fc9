{{- if (.Values.taintNodes).enabled }}
{{- $rule := .Files.Get "files/taint-nodes.yaml" | fromYaml }}
{{- $metadata := include "nodeslice.metadata" . | fromYaml }}
{{- set $rule "metadata" (set $metadata "name" (print $metadata.name "-taints")) | toYaml }}
{{- end }}
