# A realm on the instance my-keycloak.
apiVersion: k8s.bnerd.com/v1alpha1
kind: KeycloakRealm
metadata: {name: shop}
spec:
  instanceRef: {name: my-keycloak}
  settings:
    displayName: Shop
    registrationAllowed: true
  roles:
    - {name: customer}
    - {name: clerk, composites: {realm: [customer]}}
  defaultRoles: {realm: [customer]}
  groups:
    - name: staff
      subGroups:
        - {name: support, roles: {realm: [clerk]}}
  clientScopes:
    - name: groups
      protocolMappers:
        - name: groups
          protocolMapper: oidc-group-membership-mapper
          config: {claim.name: groups, id.token.claim: true, access.token.claim: true}
  clientGrants:
    - {namespace: storefront}
