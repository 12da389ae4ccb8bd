# One server on Keycloak's embedded database, for trials.
apiVersion: k8s.bnerd.com/v1alpha1
kind: KeycloakInstance
metadata: {name: my-keycloak}
spec:
  version: stable
