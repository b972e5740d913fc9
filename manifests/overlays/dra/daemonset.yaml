apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nodeslice
  namespace: node-feature-discovery
spec:
  # The new agent serves the kubelet before the old one stops.
  updateStrategy:
    rollingUpdate:
      maxSurge: 10%
      maxUnavailable: 0
  template:
    spec:
      containers:
        - name: nodeslice
          args:
            - run
            - --root=/host
            - --config=/etc/nodeslice/config.yaml
            - --listen=:8080
            - --state-dir=/var/lib/nodeslice
            - --kubelet-dir=/var/lib/kubelet
          env:
            - name: POD_UID
              valueFrom:
                fieldRef:
                  fieldPath: metadata.uid
          # The kubelet's directories belong to root. The agent still has no capability.
          securityContext:
            runAsNonRoot: false
            runAsUser: 0
            runAsGroup: 0
          volumeMounts:
            - name: plugin-registry
              mountPath: /var/lib/kubelet/plugins_registry
            - name: plugin
              mountPath: /var/lib/kubelet/plugins/hw.nodeslice.dev
      volumes:
        - name: state
          emptyDir: null
          hostPath:
            path: /var/lib/nodeslice
            type: DirectoryOrCreate
        - name: plugin-registry
          hostPath:
            path: /var/lib/kubelet/plugins_registry
            type: Directory
        - name: plugin
          hostPath:
            path: /var/lib/kubelet/plugins/hw.nodeslice.dev
            type: DirectoryOrCreate
