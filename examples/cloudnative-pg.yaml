# CloudNativePG makes the Service pg-rw and the Secret pg-app.
apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata:
  name: pg
spec:
  instances: 2
  storage: {size: 5Gi}
  bootstrap:
    initdb: {database: keycloak, owner: keycloak}
---
apiVersion: k8s.bnerd.com/v1alpha1
kind: KeycloakInstance
metadata:
  name: login
spec:
  version: stable
  replicas: 2
  database:
    host: pg-rw
    credentialsSecretRef: {name: pg-app}
