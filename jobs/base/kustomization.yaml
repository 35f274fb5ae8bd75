# Apply one of the overlays: they add the configuration. See docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - service-account.yaml
  - sync.yaml
  - reconcile.yaml
  - reconcile-all.yaml
  - prune.yaml
  - backfill.yaml
patches:
  - path: pod.yaml
    target: { kind: CronJob }
labels:
  - pairs: { app.kubernetes.io/name: breachpipe }
    includeTemplates: true
