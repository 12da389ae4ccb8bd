# A realm on a Keycloak that the operator does not run.
apiVersion: k8s.bnerd.com/v1alpha1
kind: KeycloakRealm
metadata: {name: partners}
spec:
  external:
    url: https://sso.example.com/auth
    credentialsSecretRef: {name: sso-admin}
    caSecretRef: {name: sso-ca}
  settings: {displayName: Partners}
