namespace: login
resources: [../base]
components: []
patches:
  - target: {kind: KeycloakClient, name: web}
    patch: |
      - {op: add, path: /spec/redirectUris, value: ["https://shop.example.com/*"]}
