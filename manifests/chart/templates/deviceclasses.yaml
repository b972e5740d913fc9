{{- /* The newest version that the cluster serves. `helm template` knows of none. */}}
{{- $version := "v1" }}
{{- range list "v1beta1" "v1beta2" "v1" }}
{{- if $.Capabilities.APIVersions.Has (printf "resource.k8s.io/%s/DeviceClass" .) }}
{{- $version = . }}
{{- end }}
{{- end }}
{{- $driver := .Values.dra.driver }}
{{- $claims := include "nodeslice.claims" . | fromJson }}
{{- range $claims.kinds }}
---
apiVersion: resource.k8s.io/{{ $version }}
kind: DeviceClass
metadata:
  name: {{ . }}.{{ $driver }}
  labels:
    {{- include "nodeslice.selector" $ | nindent 4 }}
spec:
  {{- with get ($claims.extendedResources | default dict) . }}
  extendedResourceName: {{ quote . }}
  {{- end }}
  selectors:
    - cel:
        expression: >-
          device.driver == "{{ $driver }}" &&
          {{- if eq (include "nodeslice.featureOf" .) "hw.accelerator" }}
          device.attributes["{{ $driver }}"].feature == "hw.accelerator" &&
          device.attributes["{{ $driver }}"].?kind.orValue("") == "{{ . }}"
          {{- else }}
          device.attributes["{{ $driver }}"].feature == "hw.{{ . }}"
          {{- end }}
{{- end }}
