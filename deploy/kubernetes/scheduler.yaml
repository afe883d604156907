apiVersion: apps/v1
kind: Deployment
metadata:
  name: cutset-scheduler
spec:
  # Never two at once: replicas and workers must meet at the same one.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: cutset-scheduler}
  template:
    metadata:
      labels: {app: cutset-scheduler}
    spec:
      containers:
        - name: cutset
          args: [scheduler, "tls://0.0.0.0:8786"]
          envFrom:
            - configMapRef: {name: cutset-cluster}
          ports: [{name: dask, containerPort: 8786}]
          resources:
            requests: {cpu: 250m, memory: 512Mi, ephemeral-storage: 1Gi}
            limits: {memory: 2Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: cutset-scheduler
spec:
  selector: {app: cutset-scheduler}
  ports: [{name: dask, port: 8786, targetPort: dask}]
