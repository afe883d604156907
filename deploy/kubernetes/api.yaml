apiVersion: apps/v1
kind: Deployment
metadata:
  name: cutset-api
spec:
  replicas: 2
  selector:
    matchLabels: {app: cutset-api}
  template:
    metadata:
      labels: {app: cutset-api}
    spec:
      containers:
        - name: cutset
          args: [serve, --host, 0.0.0.0]
          envFrom:
            - configMapRef: {name: cutset-cluster}
            - secretRef: {name: cutset-settings}
          ports: [{name: http, containerPort: 8000}]
          resources:
            requests: {cpu: 500m, memory: 1Gi, ephemeral-storage: 1Gi}
            limits: {memory: 4Gi}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 10
          # A minute's patience, so that a restart of the workers does not turn requests away.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 10
            failureThreshold: 6
---
apiVersion: v1
kind: Service
metadata:
  name: cutset
spec:
  selector: {app: cutset-api}
  ports: [{name: http, port: 8000, targetPort: http}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: cutset-api
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: cutset-api}
