# An export with one object of each kind, named as in tests/data/whole-realm.yaml where that makes for an update.
realm: shop
id: r1
organizationsEnabled: true
browserFlow: own
attributes: {k8s.bnerd.com/owner: shop/shop}
smtpServer: {host: mail, password: "**********"}
defaultRole: {id: r0, name: default-roles-shop}
roles:
  realm:
    - {id: r0, name: default-roles-shop, composites: {realm: [a]}}
    - {id: r2, name: a, attributes: {k: [v]}, composites: {client: {web: [b]}}}
  client: {web: [{id: r3, name: b}]}
groups: [{id: g1, name: a/b, path: /a/b, realmRoles: [a], subGroups: [{id: g2, name: c, clientRoles: {web: [b]}}]}]
defaultGroups: [/a/b]
clientScopes: [{id: s1, name: s, protocolMappers: [{id: m1, name: m, config: {claim.name: c}}]}]
defaultDefaultClientScopes: [s]
defaultOptionalClientScopes: [s]
scopeMappings: [{clientScope: s, roles: [a]}, {client: web, roles: [a]}]
clientScopeMappings: {web: [{clientScope: s, roles: [b]}]}
authenticationFlows:
  - {id: f1, alias: own, topLevel: true, authenticationExecutions: [{flowAlias: inner, priority: 1}]}
  - {id: f2, alias: inner, authenticationExecutions: [{authenticator: x, authenticatorConfig: c}]}
authenticatorConfig: [{alias: c, config: {secret.key: "**********"}}]
requiredActions: [{alias: CONFIGURE_TOTP, config: {k: v}}]
identityProviders: [{alias: p, organizationId: o1, config: {clientSecret: "**********"}}]
identityProviderMappers: [{id: m2, name: m, identityProviderAlias: p}]
components:
  org.keycloak.keys.KeyProvider: [{id: k1, name: k, providerId: rsa-generated, config: {priority: ["1"]}}]
  org.keycloak.userprofile.UserProfileProvider: [{config: {kc.user.profile.config: ["{}"]}}]
  org.keycloak.storage.UserStorageProvider:
    - {id: d1, name: d, subComponents: {org.keycloak.storage.ldap.mappers.LDAPStorageMapper: [{id: d2, name: email}]}}
organizations: [{id: o1, alias: o, name: O, domains: [{name: a.example}], identityProviders: [{alias: p}]}]
clientProfiles: {profiles: [{name: p, executors: [{executor: e}]}]}
clientPolicies: {policies: [{name: p, profiles: [p]}]}
localizationTexts: {de: {a: b}}
users:
  - {id: u1, username: ann, enabled: true, realmRoles: [a], groups: [/a/b]}
  - {id: u2, serviceAccountClientId: web, clientRoles: {web: [b]}, groups: [/a/b]}
clients:
  - id: c1
    clientId: web
    defaultClientScopes: [s]
    authenticationFlowBindingOverrides: {browser: f1}
    protocolMappers: [{id: m3, name: m}]
    authorizationSettings:
      scopes: [{name: s}]
      resources: [{name: r, uri: /a, scopes: [{name: s}]}]
      policies: [{name: p, type: role, config: {roles: "[]"}}, {name: q, type: scope, config: {scopes: '["s"]'}}]
