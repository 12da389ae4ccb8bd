apiVersion: k8s.bnerd.com/v1alpha1
kind: KeycloakRealm
metadata: {name: shop}
spec:
  instanceRef: {name: my-keycloak}
  removals: {requireConfirmation: true}
  settings: {displayName: Shop, registrationAllowed: true}
  roles: [{name: customer}]
