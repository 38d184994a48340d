# An Argo CD Application for gitops/migration or gitops/tenants. Put your own repository, path and namespace in.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: app
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://example.com/you/deploy.git
    path: .
    targetRevision: HEAD
  destination:
    server: https://kubernetes.default.svc
    namespace: shop
  syncPolicy:
    automated: { prune: true, selfHeal: true }
    retry:
      limit: 5
      # Without it, a sync that a failed migration holds up is retried with the failed commit, and the fix waits.
      refresh: true
