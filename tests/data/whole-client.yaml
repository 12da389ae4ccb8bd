# The spec of a client with authorization services, in the realm of whole-realm.yaml.
serviceAccountsEnabled: true
redirectUris: ["https://api.example.com/*"]
authenticationFlowBindingOverrides: {direct_grant: passwords}
serviceAccountRoles: {realm: [clerk]}
authorization:
  decisionStrategy: AFFIRMATIVE
  scopes: [{name: read}, {name: write}]
  resources: [{name: orders, type: "urn:orders", uris: [/orders/*], scopes: [read, write]}]
  policies:
    - {name: all of, type: aggregate, config: {applyPolicies: [clerks]}}
    - {name: clerks, type: role, config: {roles: [{id: clerk, required: true}]}}
  permissions:
    - {name: read orders, type: scope, config: {resources: [orders], scopes: [read], applyPolicies: [all of]}}
