apiVersion: v1
kind: Namespace
metadata:
  name: cutset
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
# TLS already keeps others from the scheduler and the workers. This is a second fence.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: cutset-cluster
spec:
  podSelector:
    matchExpressions: [{key: app, operator: In, values: [cutset-scheduler, cutset-worker]}]
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchExpressions: [{key: app, operator: In, values: [cutset-api, cutset-scheduler, cutset-worker]}]
