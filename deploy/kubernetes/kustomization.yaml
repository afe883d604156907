# It needs the secrets cutset-settings and cutset-tls. See docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: cutset
resources: [namespace.yaml, api.yaml, scheduler.yaml, worker.yaml]
images:
  - name: cutset
    newTag: 0.2.0
configMapGenerator:
  - name: cutset-cluster
    literals:
      - CUTSET_SCHEDULER=tls://cutset-scheduler:8786
      - CUTSET_TLS_CA=/tls/tls.crt
      - CUTSET_TLS_CERT=/tls/tls.crt
      - CUTSET_TLS_KEY=/tls/tls.key
      # For the links in webhooks. With an ingress, give its URL.
      - CUTSET_PUBLIC_URL=http://cutset.cutset.svc:8000
patches:
  - path: pod.yaml
    target: {kind: Deployment}
