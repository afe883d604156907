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
          # One process for each core that is requested. Jobs are admitted within the memory limit.
          args: [worker, --workers, "2"]
          envFrom:
            - configMapRef: {name: cutset-cluster}
          resources:
            requests: {cpu: "2", memory: 8Gi}
            limits: {memory: 8Gi}
          volumeMounts: [{name: scratch, mountPath: /scratch}]
      volumes:
        - name: scratch
          emptyDir: {}
