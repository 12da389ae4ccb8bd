# A confidential client. Its credentials appear in the Secret web-credentials.
apiVersion: k8s.bnerd.com/v1alpha1
kind: KeycloakClient
metadata: {name: web}
spec:
  realmRef: {name: shop}
  serviceAccountsEnabled: true
  redirectUris: ["https://shop.example.com/*"]
  defaultClientScopes: [profile, email, roles, groups]
  secretRotation: {period: 90d, overlap: 24h}
