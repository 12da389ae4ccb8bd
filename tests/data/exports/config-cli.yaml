# As people write them for keycloak-config-cli.
realm: Shop
enabled: true
displayName: $(env:TITLE)
smtpServer: {host: mail, password: "$(env:SMTP_PASSWORD:-hunter2)"}
roles:
  realm: [{name: customer, description: "${role_customer}"}]
  client:
    realm-management: [{name: auditor}]
clients:
  - {clientId: My App, secret: $(env:APP_SECRET), redirectUris: ["https://b/*", "https://a/*"], notBefore: 5}
  - {clientId: my_app, secret: hunter2, publicClient: false, standardFlowEnabled: false}
identityProviders:
  - {alias: github, providerId: github, config: {clientId: x, clientSecret: hunter2}}
users:
  - {username: robot, enabled: true, realmRoles: [customer], credentials: [{type: password, value: hunter2}]}
  - {username: service-account-my_app, serviceAccountClientId: my_app, realmRoles: [customer]}
---
---
apiVersion: v1
kind: ConfigMap
metadata: {name: other}
---
apiVersion: k8s.keycloak.org/v2alpha1
kind: KeycloakRealmImport
metadata: {name: old}
spec:
  keycloakCRName: keycloak
  realm: {realm: old, defaultRoles: [user], social: true, privateKey: hunter2}
