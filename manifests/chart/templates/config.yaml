{{- $claims := .Values.config.claims }}
{{- if and $claims.kinds (not .Values.dra.enabled) }}
{{- fail "config.claims.kinds needs dra.enabled" }}
{{- end }}
{{- range $claims.deviceAccess }}
{{- if not (has . $claims.kinds) }}
{{- fail (printf "config.claims.deviceAccess: %s must also be in config.claims.kinds" .) }}
{{- end }}
{{- end -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "nodeslice.metadata" . | nindent 2 }}
  namespace: {{ quote .Release.Namespace }}
data:
  config.yaml: |
    {{- toYaml .Values.config | nindent 4 }}
