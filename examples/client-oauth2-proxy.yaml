# A client whose Secret oauth2-proxy takes as it is, with envFrom.
apiVersion: k8s.bnerd.com/v1alpha1
kind: KeycloakClient
metadata: {name: oauth2-proxy}
spec:
  realmRef: {name: shop}
  redirectUris: ["https://admin.example.com/oauth2/callback"]
  attributes: {pkce.code.challenge.method: S256}
  protocolMappers:
    - name: audience
      protocolMapper: oidc-audience-mapper
      config: {included.client.audience: oauth2-proxy, access.token.claim: true}
  credentialsSecret:
    name: oauth2-proxy
    template:
      OAUTH2_PROXY_CLIENT_ID: ${client-id}
      OAUTH2_PROXY_CLIENT_SECRET: ${client-secret}
      OAUTH2_PROXY_OIDC_ISSUER_URL: ${issuer-url}
