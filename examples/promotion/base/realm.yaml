apiVersion: k8s.bnerd.com/v1alpha1
kind: KeycloakRealm
metadata: {name: shop}
spec:
  instanceRef: {name: my-keycloak}
  settings: {displayName: Shop, registrationAllowed: true}
  roles: [{name: customer}]
