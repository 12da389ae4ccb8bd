# The spec of a realm that uses every kind of object. The tests replace ISSUER, REALM and LDAP_URL.
settings:
  displayName: Whole
  browserFlow: guarded
  organizationsEnabled: true
roles: [{name: clerk}, {name: chief, composites: {realm: [clerk]}}]
groups: [{name: staff, roles: {realm: [clerk]}, subGroups: [{name: night}]}]
identityProviders:
  - alias: partner
    providerId: oidc
    displayName: Partner
    trustEmail: true
    config:
      clientId: whole
      clientAuthMethod: client_secret_post
      authorizationUrl: ISSUER/protocol/openid-connect/auth
      tokenUrl: http://localhost:8080/auth/realms/REALM-partner/protocol/openid-connect/token
      disableUserInfo: true
    secretConfig: {clientSecret: {name: values, key: broker}}
    mappers:
      - {name: clerks, identityProviderMapper: oidc-hardcoded-role-idp-mapper, config: {role: clerk, syncMode: FORCE}}
  - {alias: corp, providerId: github, config: {clientId: corp}}
authenticationFlows:
  - alias: guarded
    description: With a second factor for chiefs
    executions:
      - {authenticator: auth-cookie, requirement: ALTERNATIVE}
      - {authenticator: identity-provider-redirector, requirement: ALTERNATIVE}
      - subFlow: guarded forms
        requirement: ALTERNATIVE
        executions:
          - {authenticator: auth-username-password-form, requirement: REQUIRED}
          - subFlow: guarded otp
            requirement: CONDITIONAL
            executions:
              - {authenticator: conditional-user-role, requirement: REQUIRED, config: {condUserRole: chief}}
              - {authenticator: auth-otp-form, requirement: REQUIRED}
  - alias: passwords
    executions:
      - {authenticator: direct-grant-validate-username, requirement: REQUIRED}
      - {authenticator: direct-grant-validate-password, requirement: REQUIRED}
requiredActions: [{alias: TERMS_AND_CONDITIONS, enabled: true}]
userFederation:
  - name: people
    providerId: ldap
    config:
      connectionUrl: LDAP_URL
      bindDn: cn=admin,dc=example
      usersDn: dc=example
      vendor: other
      editMode: READ_ONLY
      usernameLDAPAttribute: uid
      rdnLDAPAttribute: uid
      uuidLDAPAttribute: entryUUID
      userObjectClasses: inetOrgPerson
    secretConfig: {bindCredential: {name: values, key: ldap}}
    mappers:
      - {name: clerks, providerId: hardcoded-ldap-role-mapper, config: {role: clerk}}
keyProviders:
  - {name: curve, providerId: ecdsa-generated, config: {priority: 50, ecdsaEllipticCurveKey: P-256}}
userProfile:
  unmanagedAttributePolicy: ADMIN_EDIT
  attributes:
    - {name: username}
    - {name: email, permissions: {view: [admin, user], edit: [admin, user]}}
    - {name: firstName, permissions: {view: [admin, user], edit: [admin, user]}}
    - {name: site, validations: {length: {max: 20}}, permissions: {view: [admin], edit: [admin]}}
organizations:
  - {alias: acme, name: Acme, domains: [{name: acme.example}], attributes: {tier: gold}, identityProviders: [corp]}
clientProfiles:
  - {name: pkce, executors: [{executor: pkce-enforcer, configuration: {auto-configure: true}}]}
clientPolicies:
  - {name: strict, profiles: [pkce], conditions: [{condition: client-roles, configuration: {roles: [strict]}}]}
localizations:
  - {locale: de, texts: {loginTitle: Willkommen, a.b/c: Grüße}}
users:
  - username: Robot
    email: robot@example.com
    attributes: {site: hq}
    roles: {realm: [clerk], client: {realm-management: [view-users]}}
    groups: [/staff/night]
    initialPasswordSecretRef: {name: values, key: robot}
  - {username: temp, removalPolicy: Delete}
