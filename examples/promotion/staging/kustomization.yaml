namespace: login-staging
resources: [../base]
components: [../changes/passkeys]
patches:
  - target: {kind: KeycloakClient, name: web}
    patch: |
      - {op: add, path: /spec/redirectUris, value: ["https://shop.staging.example.com/*"]}
