apiVersion: apps/v1
kind: Deployment
metadata:
  name: cutset-worker
spec:
  replicas: 2
  selector:
    matchLabels: {app: cutset-worker}
  template:
    metadata:
      labels: {app: cutset-worker}
    spec:
      containers:
        - name: cutset
          # It starts a process for each core of its limit, and jobs are admitted within the memory limit.
          args: [worker]
          envFrom:
            - configMapRef: {name: cutset-cluster}
          resources:
            # The disk holds 20 GiB of cached graphs, and for each process an upload of up to 16 GiB.
            # It has no limit, since a pod that passed one would be evicted with all its jobs.
            requests: {cpu: "2", memory: 8Gi, ephemeral-storage: 52Gi}
            limits: {cpu: "2", memory: 8Gi}
          volumeMounts: [{name: scratch, mountPath: /scratch}]
      volumes:
        - name: scratch
          emptyDir: {}
