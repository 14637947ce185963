# clrbpf serve on every node. Recordings stay in /var/lib/clrbpf on the node, and outlive the pod.
# Build packaging/docker/Dockerfile, push it to your registry, and put its name below.
apiVersion: v1
kind: Namespace
metadata:
  name: clrbpf
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: clrbpf
  namespace: clrbpf
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: clrbpf
  template:
    metadata:
      labels:
        app.kubernetes.io/name: clrbpf
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
        kubernetes.io/arch: amd64
      tolerations:
        - operator: Exists
      containers:
        - name: clrbpf
          image: registry.example/clrbpf:0.1.0
          # When a container's first process dies, the rest are killed with it, so the guardian
          # may not get to restore the targets after a crash. The next start does.
          command:
            - sh
            - -c
            - 'clrbpf restore; exec clrbpf serve "$@"'
            - sh
          args: ["--listen", ":9464"]
          env:
            - name: CLRBPF_HOST
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          ports:
            - name: metrics
              containerPort: 9464
          securityContext:
            # A few capabilities are enough for the kernel, but the default AppArmor and SELinux
            # profiles forbid reading other containers' processes.
            privileged: true
            readOnlyRootFilesystem: true
          readinessProbe:
            httpGet:
              path: /healthz
              port: metrics
          resources:
            requests:
              cpu: 50m
              memory: 256Mi
            limits:
              memory: 1Gi
          volumeMounts:
            - name: recordings
              mountPath: /var/lib/clrbpf
      volumes:
        - name: recordings
          hostPath:
            path: /var/lib/clrbpf
            type: DirectoryOrCreate
