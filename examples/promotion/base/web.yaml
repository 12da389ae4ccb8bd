apiVersion: k8s.bnerd.com/v1alpha1
kind: KeycloakClient
metadata: {name: web}
spec:
  realmRef: {name: shop}
