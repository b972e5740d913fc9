# Needed only while claims.deviceAccess names a kind.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nodeslice
  namespace: node-feature-discovery
spec:
  template:
    spec:
      containers:
        - name: nodeslice
          volumeMounts:
            - name: cdi
              mountPath: /var/run/cdi
            # Only to see which groups own the device nodes. The agent cannot open them.
            - name: dev
              mountPath: /host/dev
              readOnly: true
              recursiveReadOnly: IfPossible
      volumes:
        - name: cdi
          hostPath:
            path: /var/run/cdi
            type: DirectoryOrCreate
        - name: dev
          hostPath:
            path: /dev
