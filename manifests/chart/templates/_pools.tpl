{{/*
The values of each DaemonSet, as a JSON list: the top-level values, with those of
its pool merged over them. Without pools there is one. Each also gets:

  pool         the pool's name
  earlier      the node selectors of the pools before it
  readsKmsg    whether the agent reads /dev/kmsg
  stateOnHost  whether its state is in a directory of the host
*/}}
{{- define "nodeslice.pools" -}}
{{- $all := list }}
{{- $earlier := list }}
{{- range $pool := .Values.pools | default (list dict) }}
  {{- $v := mergeOverwrite (omit $.Values "pools" | deepCopy) (omit $pool "name" "spec" | deepCopy) }}
  {{- /* Half of one machine's spec and half of another's would fit neither. */}}
  {{- $_ := set $v "spec" (dig "spec" $v.spec $pool) }}
  {{- $_ := set $v "pool" $pool.name }}
  {{- $_ := set $v "earlier" $earlier }}
  {{- $_ := set $v "readsKmsg" (eq (($v.config.probe).kernelLog | default "") "/dev/kmsg") }}
  {{- $_ := set $v "stateOnHost" (or $v.dra.enabled ($v.state).onHost ($v.taintNodes).enabled ($v.config.agent).taintOtherDrivers false) }}
  {{- if ($v.nvidiaSMI).enabled }}
    {{- include "nodeslice.setPath" (list $v.config "probe" "nvidiaSMI" "/run/nvidia-smi/nvidia-smi.xml" "nvidiaSMI.enabled") }}
  {{- end }}
  {{- if $v.spec }}
    {{- include "nodeslice.setPath" (list $v.config "check" "spec" "/etc/nodeslice/spec.yaml" "spec") }}
  {{- end }}
  {{- range $all }}
    {{- if eq .pool $v.pool }}
      {{- fail (printf "pools: two are named %s" .pool) }}
    {{- end }}
  {{- end }}
  {{- $all = append $all $v }}
  {{- $earlier = append $earlier ($v.nodeSelector | default dict) }}
{{- end }}
{{- toJson $all }}
{{- end }}

{{/* Points a key of the configuration at a file that the chart provides. */}}
{{- define "nodeslice.setPath" -}}
{{- $config := index . 0 }}{{ $section := index . 1 }}{{ $key := index . 2 }}{{ $path := index . 3 }}{{ $value := index . 4 }}
{{- $keys := get $config $section | default dict }}
{{- if get $keys $key }}
  {{- fail (printf "give %s or config.%s.%s, not both" $value $section $key) }}
{{- end }}
{{- $_ := set $config $section (set $keys $key $path) }}
{{- end }}

{{/*
A pool's affinity, as JSON. Two agents on one node would undo each other's work, so
it keeps the pool off the nodes of those before it.
*/}}
{{- define "nodeslice.affinity" -}}
{{- $affinity := .Values.affinity | default dict | deepCopy }}
{{- $own := .Values.nodeSelector | default dict }}
{{- $required := "requiredDuringSchedulingIgnoredDuringExecution" }}
{{- range $selector := .Values.earlier }}
  {{- /* A node is outside a selector if it lacks any one of its labels. */}}
  {{- $ways := list }}
  {{- $disjoint := false }}
  {{- range $key, $value := $selector }}
    {{- if not (hasKey $own $key) }}
      {{- $ways = append $ways (dict "key" $key "operator" "NotIn" "values" (list $value)) }}
    {{- else if ne (get $own $key) $value }}
      {{- $disjoint = true }}
    {{- end }}
  {{- end }}
  {{- if not $disjoint }}
    {{- if not $ways }}
      {{- fail (printf "pools: %s would get no node, since an earlier pool selects all of them: put it first" $.Values.pool) }}
    {{- end }}
    {{- $terms := list }}
    {{- range $term := dig "nodeAffinity" $required "nodeSelectorTerms" (list dict) $affinity }}
      {{- range $ways }}
        {{- $terms = append $terms (set (deepCopy $term) "matchExpressions" (append ($term.matchExpressions | default list) . | uniq)) }}
      {{- end }}
    {{- end }}
    {{- $affinity = mergeOverwrite $affinity (dict "nodeAffinity" (dict $required (dict "nodeSelectorTerms" (uniq $terms)))) }}
  {{- end }}
{{- end }}
{{- toJson $affinity }}
{{- end }}

{{/* config.claims of all pools together, as JSON, for the objects that they share. */}}
{{- define "nodeslice.claims" -}}
{{- $claims := dict }}
{{- $kinds := list }}
{{- range include "nodeslice.pools" . | fromJsonArray }}
  {{- range $kind, $name := .config.claims.extendedResources }}
    {{- if ne $name (dig "extendedResources" $kind $name $claims) }}
      {{- fail (printf "pools: the kind %s has one DeviceClass, so it can have only one name in config.claims.extendedResources" $kind) }}
    {{- end }}
  {{- end }}
  {{- $claims = merge $claims .config.claims }}
  {{- $kinds = concat $kinds (.config.claims.kinds | default list) }}
{{- end }}
{{- $names := values ($claims.extendedResources | default dict) }}
{{- if ne (len $names) (len (uniq $names)) }}
  {{- fail "config.claims.extendedResources: two kinds have the same name, and the scheduler would use only one of their DeviceClasses" }}
{{- end }}
{{- set $claims "kinds" (uniq $kinds) | toJson }}
{{- end }}

{{/* Takes the context and a key of config.agent, and is empty unless a pool sets that. */}}
{{- define "nodeslice.anyAgentHas" -}}
{{- $key := last . }}
{{- range include "nodeslice.pools" (first .) | fromJsonArray }}
  {{- if get (.config.agent | default dict) $key }}true{{ end }}
{{- end }}
{{- end }}
