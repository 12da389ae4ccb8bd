# The operator, then your instances, realms and clients. See also argocd-health.yaml.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: keycloak-operator
  namespace: argocd
spec:
  project: default
  source:
    repoURL: registry.example.com/charts
    chart: keycloak-operator
    targetRevision: 0.2.0
    helm:
      valuesObject:
        image: {repository: registry.example.com/keycloak-operator}
  destination: {server: https://kubernetes.default.svc, namespace: keycloak-operator}
  syncPolicy:
    automated: {prune: true}
    syncOptions: [CreateNamespace=true]
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: login
  namespace: argocd
spec:
  project: default
  source: {repoURL: https://git.example.com/platform.git, path: login, targetRevision: main}
  destination: {server: https://kubernetes.default.svc, namespace: login}
  syncPolicy:
    automated: {prune: true}
    syncOptions: [CreateNamespace=true, SkipDryRunOnMissingResource=true]
