{{- define "nodeslice.name" -}}
{{ contains "nodeslice" .Release.Name | ternary .Release.Name (print .Release.Name "-nodeslice") | trunc 53 | trimSuffix "-" }}
{{- end }}

{{- define "nodeslice.selector" -}}
app.kubernetes.io/name: nodeslice
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end }}

{{- define "nodeslice.metadata" -}}
name: {{ include "nodeslice.name" . }}
labels:
  {{- include "nodeslice.selector" . | nindent 2 }}
{{- end }}

{{- define "nodeslice.image" -}}
image: {{ print .Values.image.repository ":" (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end }}

{{/* Takes the user id. */}}
{{- define "nodeslice.securityContext" -}}
runAsNonRoot: {{ ne . 0 }}
runAsUser: {{ . }}
runAsGroup: {{ . }}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities:
  drop: [ALL]
seccompProfile:
  type: RuntimeDefault
{{- end }}
