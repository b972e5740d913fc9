{{- $dra := .Values.dra }}
{{- $registry := print $dra.kubeletDir "/plugins_registry" | clean }}
{{- $plugin := print $dra.kubeletDir "/plugins/" $dra.driver | clean -}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "nodeslice.metadata" . | nindent 2 }}
  namespace: {{ quote .Release.Namespace }}
spec:
  selector:
    matchLabels:
      {{- include "nodeslice.selector" . | nindent 6 }}
  updateStrategy:
    rollingUpdate:
      {{- if $dra.enabled }}
      # The new agent serves the kubelet before the old one stops.
      maxSurge: 10%
      maxUnavailable: 0
      {{- else }}
      maxUnavailable: 10%
      {{- end }}
  template:
    metadata:
      labels:
        {{- merge (include "nodeslice.selector" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      # The agent reads its configuration once, so a change must restart it.
      annotations:
        {{- merge (dict "checksum/config" (toYaml .Values.config | sha256sum)) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ include "nodeslice.name" . }}
      enableServiceLinks: false
      {{- range $key, $value := pick .Values "nodeSelector" "tolerations" "affinity" "priorityClassName" "imagePullSecrets" }}
      {{- if $value }}
      {{- dict $key $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      containers:
        - name: nodeslice
          {{- include "nodeslice.image" . | nindent 10 }}
          args:
            - run
            - --root=/host
            - --config=/etc/nodeslice/config.yaml
            - --listen=:8080
            - --state-dir=/var/lib/nodeslice
            {{- if $dra.enabled }}
            - {{ print "--kubelet-dir=" (clean $dra.kubeletDir) | quote }}
            - --driver={{ $dra.driver }}
            {{- else }}
            - --only=nodefeature
            {{- end }}
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            {{- if $dra.enabled }}
            - name: POD_UID
              valueFrom:
                fieldRef:
                  fieldPath: metadata.uid
            {{- end }}
          ports:
            - name: http
              containerPort: 8080
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 10
            timeoutSeconds: 10
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          # The kubelet's directories belong to root. The agent still has no capability.
          securityContext:
            {{- include "nodeslice.securityContext" (ternary 0 65534 $dra.enabled) | nindent 12 }}
          volumeMounts:
            - name: config
              mountPath: /etc/nodeslice
              readOnly: true
            - name: state
              mountPath: /var/lib/nodeslice
            # Without recursiveReadOnly, /sys/fs/cgroup and other mounts below stay writable.
            - name: sys
              mountPath: /host/sys
              readOnly: true
              recursiveReadOnly: IfPossible
            # The rest of /proc would lead into the files of other processes.
            {{- range list "cpuinfo" "meminfo" "driver" "sys/kernel" }}
            - name: proc-{{ base . }}
              mountPath: /host/proc/{{ . }}
              readOnly: true
            {{- end }}
            {{- if $dra.enabled }}
            - name: plugin-registry
              mountPath: {{ quote $registry }}
            - name: plugin
              mountPath: {{ quote $plugin }}
            {{- end }}
            {{- if .Values.config.claims.deviceAccess }}
            - name: cdi
              mountPath: /var/run/cdi
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ include "nodeslice.name" . }}
        - name: sys
          hostPath:
            path: /sys
        {{- range list "cpuinfo" "meminfo" "driver" "sys/kernel" }}
        - name: proc-{{ base . }}
          hostPath:
            path: /proc/{{ . }}
        {{- end }}
        {{- if $dra.enabled }}
        - name: state
          hostPath:
            path: /var/lib/nodeslice
            type: DirectoryOrCreate
        - name: plugin-registry
          hostPath:
            path: {{ quote $registry }}
            type: Directory
        - name: plugin
          hostPath:
            path: {{ quote $plugin }}
            type: DirectoryOrCreate
        {{- else }}
        # Only root can write to a directory that the kubelet makes on the host.
        - name: state
          emptyDir: {}
        {{- end }}
        {{- if .Values.config.claims.deviceAccess }}
        - name: cdi
          hostPath:
            path: {{ quote $dra.cdiDir }}
            type: DirectoryOrCreate
        {{- end }}
