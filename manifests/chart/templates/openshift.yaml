{{- if (.Values.openshift).enabled }}
{{- /* It allows what the agents' pods ask for, and no more. */}}
{{- $privileged := false }}
{{- $hostNetwork := false }}
{{- $capabilities := list }}
{{- $volumes := list "configMap" "emptyDir" "hostPath" "projected" }}
{{- range include "nodeslice.pools" . | fromJsonArray }}
  {{- $agent := include "nodeslice.agentSecurity" (dict "Values" .) | fromYaml }}
  {{- $privileged = or $agent.privileged ((.nvidiaSMI).securityContext).privileged $privileged }}
  {{- $hostNetwork = or .hostNetwork $hostNetwork }}
  {{- $capabilities = concat $capabilities (($agent.capabilities).add | default list) }}
  {{- range .extraVolumes }}
    {{- $volumes = concat $volumes (omit . "name" | keys) }}
  {{- end }}
{{- end }}
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata:
  {{- include "nodeslice.metadata" . | nindent 2 }}
users:
  - system:serviceaccount:{{ include "nodeslice.namespace" . }}:{{ include "nodeslice.account" . }}
allowHostDirVolumePlugin: true
allowHostIPC: false
allowHostPID: false
allowHostNetwork: {{ $hostNetwork }}
allowHostPorts: {{ $hostNetwork }}
allowPrivilegedContainer: {{ $privileged }}
allowPrivilegeEscalation: {{ $privileged }}
allowedCapabilities: {{ uniq $capabilities | toJson }}
readOnlyRootFilesystem: false
runAsUser: {type: RunAsAny}
seLinuxContext: {type: RunAsAny}
fsGroup: {type: RunAsAny}
supplementalGroups: {type: RunAsAny}
seccompProfiles: [runtime/default]
volumes: {{ uniq $volumes | toJson }}
{{- end }}
