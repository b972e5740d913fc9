# host-sys and features-d are nfd-worker's own volumes.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nfd-worker
spec:
  template:
    metadata:
      annotations:
        kubectl.kubernetes.io/default-container: nfd-worker
    spec:
      containers:
        - name: nodeslice
          image: nodeslice:dev
          imagePullPolicy: IfNotPresent
          command: [nodeslice-probe]
          args:
            - run
            - --root=/host
            - --state-dir=/var/lib/nodeslice
            - --only=features.d
            - --features-dir=/etc/kubernetes/node-feature-discovery/features.d
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          resources:
            requests:
              cpu: 5m
              memory: 32Mi
            limits:
              memory: 256Mi
          # features.d belongs to root. The agent still has no capability.
          securityContext:
            runAsNonRoot: false
            runAsUser: 0
            runAsGroup: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
          volumeMounts:
            - name: features-d
              mountPath: /etc/kubernetes/node-feature-discovery/features.d
            - name: nodeslice-state
              mountPath: /var/lib/nodeslice
            - name: host-sys
              mountPath: /host/sys
              readOnly: true
              recursiveReadOnly: IfPossible
            - name: proc-cpuinfo
              mountPath: /host/proc/cpuinfo
              readOnly: true
            - name: proc-meminfo
              mountPath: /host/proc/meminfo
              readOnly: true
            - name: proc-driver
              mountPath: /host/proc/driver
              readOnly: true
            - name: proc-kernel
              mountPath: /host/proc/sys/kernel
              readOnly: true
      volumes:
        - name: nodeslice-state
          emptyDir: {}
        - name: proc-cpuinfo
          hostPath:
            path: /proc/cpuinfo
        - name: proc-meminfo
          hostPath:
            path: /proc/meminfo
        - name: proc-driver
          hostPath:
            path: /proc/driver
        - name: proc-kernel
          hostPath:
            path: /proc/sys/kernel
