{{/*
Refuses what the agent would, where that takes more than one key. The values' schema
cannot, since it sees a pool's keys before they are merged. Takes one pool's values.
*/}}
{{- define "nodeslice.checkClaims" -}}
{{- $claims := .config.claims }}
{{- $enabled := $claims.kinds | default list }}
{{- if and $enabled (not .dra.enabled) }}
  {{- fail "config.claims.kinds needs dra.enabled" }}
{{- end }}

{{- $extended := $claims.extendedResources | default dict }}
{{- range $key, $kinds := dict "deviceAccess" $claims.deviceAccess "share" (keys ($claims.share | default dict)) "extendedResources" (keys $extended) }}
  {{- range $kinds }}
    {{- if not (has . $enabled) }}
      {{- fail (printf "config.claims.%s: %s must also be in config.claims.kinds" $key .) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- if lt (values $extended | uniq | len) (len $extended) }}
  {{- fail "config.claims.extendedResources: two kinds have the same name" }}
{{- end }}
{{- if and $claims.deviceAccess (regexMatch "^[0-9]" .dra.driver) }}
  {{- fail "config.claims.deviceAccess needs a dra.driver that starts with a letter" }}
{{- end }}

{{- $offered := list "hw.accelerator" "hw.nic" "hw.numa" "hw.cpu" "hw.memory" }}
{{- if kindIs "slice" (.config.mapping).offer }}
  {{- $offered = list }}
  {{- range .config.mapping.offer }}
    {{- $offered = append $offered .feature }}
  {{- end }}
{{- end }}
{{- if not (or (has "all" $offered) (toJson .extraArgs | contains "--offer")) }}
  {{- /* Enabling vf or partition offers it too. */}}
  {{- range without $enabled "vf" "partition" }}
    {{- $feature := include "nodeslice.featureOf" . }}
    {{- if not (has $feature $offered) }}
      {{- fail (printf "config.claims.kinds: no %s device would be published: list %s in config.mapping.offer" . $feature) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}
