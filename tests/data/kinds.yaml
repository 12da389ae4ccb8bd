# For each kind of Keycloak object: where one is in these two specs, and values for its fields.
# A flag, a text or a map that is not listed gets values by its type. `skip` is for what other tests cover.
realmSpec:
  settings: {organizationsEnabled: true, editUsernameAllowed: true}
  roles: [{name: the-role}, {name: first}, {name: second}]
  groups: [{name: the-group}, {name: first}, {name: second}]
  clientScopes:
    - {name: the-scope}
    - {name: first, protocolMappers: [{name: the-mapper, protocolMapper: oidc-usermodel-attribute-mapper}]}
    - {name: second}
  authenticationFlows:
    - {alias: the-flow, executions: [{authenticator: auth-cookie, requirement: REQUIRED}]}
    - {alias: first, executions: [{authenticator: auth-cookie, requirement: REQUIRED}]}
    - {alias: second, executions: [{authenticator: auth-cookie, requirement: REQUIRED}]}
  requiredActions: [{alias: UPDATE_PASSWORD}]
  identityProviders:
    - {alias: the-broker, providerId: github}
    - {alias: first, providerId: github, mappers: [{name: the-mapper, identityProviderMapper: hardcoded-attribute-idp-mapper}]}
    - {alias: second, providerId: github}
  userFederation:
    - name: the-directory
      providerId: ldap
      config: {enabled: false, connectionUrl: 'ldap://10.244.0.1:1', usersDn: dc=example, editMode: READ_ONLY, vendor: other,
        usernameLDAPAttribute: uid, rdnLDAPAttribute: uid, uuidLDAPAttribute: entryUUID, userObjectClasses: person}
      mappers: [{name: the-mapper, providerId: hardcoded-ldap-role-mapper, config: {role: first}}]
  keyProviders: [{name: the-key, providerId: hmac-generated}]
  userProfile: {unmanagedAttributePolicy: ENABLED}
  organizations: [{alias: the-organization, name: Acme, groups: [{name: the-group}]}]
  adminPolicies:
    - {name: the-policy, type: aggregate}
    - {name: first, type: time, config: {hour: '1'}}
    - {name: second, type: time, config: {hour: '2'}}
  adminPermissions: [{name: the-permission, resourceType: Groups, scopes: [view]}]
  anonymousRegistrationPolicies: [{name: the-policy, providerId: max-clients, config: {max-clients: '5'}}]
  authenticatedRegistrationPolicies: [{name: the-policy, providerId: max-clients, config: {max-clients: '5'}}]
  workflows: [{name: the-workflow, steps: [{uses: disable-user, after: 30d}]}]
  clientProfiles: [{name: the-profile}, {name: first}, {name: second}]
  clientPolicies: [{name: the-policy}]
  localizations: [{locale: de, texts: {kept: kept}}]
  users: [{username: the-user}]
clientSpec:
  serviceAccountsEnabled: true
  serviceAccount: {}
  authorization:
    scopes: [{name: the-scope}, {name: first}, {name: second}]
    resources: [{name: the-resource}]
    policies:
      - {name: the-policy, type: aggregate}
      - {name: first, type: time, config: {hour: '1'}}
      - {name: second, type: time, config: {hour: '2'}}
    permissions: [{name: the-permission, type: scope}]
kinds:
  realm:
    at: /realmSpec
    skip: [instanceRef, external, realmName, adopt, deletionPolicy, driftPolicy, removals, clientGrants, smtpPasswordSecretRef, settings,
      keyRotation, manage]
    values:
      defaultRoles: &roles [{realm: [first]}, {realm: [second]}]
      defaultGroups: &names [[first], [second]]
      defaultDefaultClientScopes: *names
      defaultOptionalClientScopes: *names
  client:
    at: /clientSpec
    # The last three cannot be had with authorization services. `of_a_client` has them.
    skip: [realmRef, adopt, deletionPolicy, driftPolicy, removals, clientSecretRef, credentialsSecret, secretRotation, protocol,
      publicClient, bearerOnly, serviceAccountsEnabled, serviceAccountRef, samlMetadata, sharedWith, clientScopes, groups]
    values:
      nodeReRegistrationTimeout: [1111, 2222]
      clientAuthenticatorType: [client-secret-jwt, client-jwt]
      rootUrl: &urls ['https://first', 'https://second']
      baseUrl: *urls
      adminUrl: *urls
      redirectUris: &lists-of-urls [['https://first'], ['https://second']]
      webOrigins: *lists-of-urls
      authenticationFlowBindingOverrides: [{browser: first}, {direct_grant: second}]
      defaultClientScopes: *names
      optionalClientScopes: *names
      serviceAccountRoles: *roles
      scopeMappings: *roles
  role: {at: /realmSpec/roles/0, values: {composites: *roles}}
  group: {at: /realmSpec/groups/0, values: {roles: *roles}}
  clientScope: {at: /realmSpec/clientScopes/0, values: {scopeMappings: *roles, protocol: [saml, openid-connect]}}
  mapper:
    at: /realmSpec/clientScopes/1/protocolMappers/0
    skip: [protocol]
    values: {protocolMapper: [oidc-usermodel-property-mapper, oidc-usermodel-attribute-mapper]}
  flow:
    at: /realmSpec/authenticationFlows/0
    skip: [providerId]
    values:
      executions:
        - [{authenticator: auth-otp-form, requirement: ALTERNATIVE}]
        - [{authenticator: identity-provider-redirector, requirement: DISABLED, config: {defaultProvider: second}}]
  requiredAction:
    at: /realmSpec/requiredActions/0
    values: {priority: [1, 2], config: [{max_auth_age: '11'}, {max_auth_age: '22'}]}
  identityProvider:
    at: /realmSpec/identityProviders/0
    skip: [secretConfig, metadata, metadataUrl]
    values: {providerId: [gitlab, google], firstBrokerLoginFlowAlias: [first, second], postBrokerLoginFlowAlias: [first, second]}
  providerMapper:
    at: /realmSpec/identityProviders/1/mappers/0
    values: {identityProviderMapper: [oidc-username-idp-mapper, github-user-attribute-mapper]}
  federation:
    at: /realmSpec/userFederation/0
    skip: [secretConfig, providerId]
    values: {config: [{connectionTimeout: '1111'}, {readTimeout: '2222'}]}
  federationMapper:
    at: /realmSpec/userFederation/0/mappers/0
    skip: [providerId]
    values: {config: [{role: second}, {role: the-role}]}
  keyProvider:
    at: /realmSpec/keyProviders/0
    skip: [secretConfig, providerId]
    values: {config: [{priority: '11'}, {algorithm: HS384}]}
  userProfile:
    at: /realmSpec/userProfile
    values:
      unmanagedAttributePolicy: [ADMIN_VIEW, ADMIN_EDIT]
      attributes: [[{name: username}, {name: email}, {name: first}], [{name: username}, {name: email}, {name: second}]]
      groups: [[{name: user-metadata}, {name: first}], [{name: user-metadata}, {name: second}]]
  organization:
    at: /realmSpec/organizations/0
    values: {redirectUrl: *urls, identityProviders: *names, domains: [[{name: first.example}], [{name: second.example, verified: true}]]}
  clientProfile:
    at: /realmSpec/clientProfiles/0
    values: {executors: [[{executor: pkce-enforcer, configuration: {auto-configure: true}}], [{executor: secure-session, configuration: {}}]]}
  clientPolicy:
    at: /realmSpec/clientPolicies/0
    values:
      profiles: *names
      conditions: [[{condition: client-roles, configuration: {roles: [first]}}], [{condition: client-roles, configuration: {roles: [second]}}]]
  localization: {at: /realmSpec/localizations/0}
  user:
    at: /realmSpec/users/0
    skip: [adopt, initialPasswordSecretRef, temporaryPassword, removalPolicy]
    values: {email: [first@example.com, second@example.com], roles: *roles, groups: *names}
  serviceAccount: {at: /clientSpec/serviceAccount, values: {groups: *names}}
  authorization:
    at: /clientSpec/authorization
    values: {policyEnforcementMode: [PERMISSIVE, DISABLED], decisionStrategy: [AFFIRMATIVE, UNANIMOUS]}
  scope: {at: /clientSpec/authorization/scopes/0}
  resource: {at: /clientSpec/authorization/resources/0, values: {uris: *names, scopes: *names}}
  policy:
    at: /clientSpec/authorization/policies/0
    values:
      type: [time, role]
      logic: &logic [NEGATIVE, POSITIVE]
      decisionStrategy: &strategies [AFFIRMATIVE, CONSENSUS]
      config: [{applyPolicies: [first]}, {applyPolicies: [second]}]
  permission:
    at: /clientSpec/authorization/permissions/0
    values:
      type: [resource, scope]
      logic: *logic
      decisionStrategy: *strategies
      config: [{scopes: [first], applyPolicies: [first]}, {resources: [the-resource], applyPolicies: [second]}]
  organizationGroup: {at: /realmSpec/organizations/0/groups/0, values: {roles: *roles}}
  adminPolicy:
    at: /realmSpec/adminPolicies/0
    values: {type: [time, role], logic: *logic, decisionStrategy: *strategies, config: [{applyPolicies: [first]}, {applyPolicies: [second]}]}
  adminPermission:
    at: /realmSpec/adminPermissions/0
    values: {resourceType: [Users, Clients], resources: [[/first], [/first, /second]], scopes: [[manage], [view-members]], policies: *names}
  anonymousRegistrationPolicy:
    at: /realmSpec/anonymousRegistrationPolicies/0
    skip: [providerId]
    values: &registration {config: [{max-clients: '1111'}, {max-clients: '2222'}]}
  authenticatedRegistrationPolicy: {at: /realmSpec/authenticatedRegistrationPolicies/0, skip: [providerId], values: *registration}
  workflow:
    at: /realmSpec/workflows/0
    values:
      "on": &events [user-created, user-authenticated]
      "true": *events
      if: [has-role(first), has-role(second)]
      schedule: [{after: 11d}, {after: 22d, batch-size: 33}]
      concurrency: [{restart-in-progress: user-created}, {cancel-in-progress: user-authenticated}]
      steps: [[{uses: set-user-attribute, with: {one: first}}], [{uses: grant-role, after: 11d, with: {role: [first, second]}}, {uses: delete-user}]]
# The settings of a realm that are no flag or number, or that a new realm does not show.
settings:
  displayName: [first, second]
  displayNameHtml: [first, second]
  sslRequired: [none]
  passwordPolicy: [length(9), digits(2)]
  loginTheme: [keycloak.v2, keycloak]
  emailTheme: [keycloak]
  defaultSignatureAlgorithm: [RS512]
  supportedLocales: [[de], [fr]]
  defaultLocale: [de, fr]
  eventsExpiration: [1111, 2222]
  eventsListeners: [[email]]
  enabledEventTypes: [[LOGIN], [LOGOUT]]
  otpPolicyAlgorithm: [HmacSHA256]
  webAuthnPolicyRpId: [first, second]
  webAuthnPolicyExtraOrigins: [['https://first'], ['https://second']]
  webAuthnPolicyPasswordlessPasskeysEnabled: [true, false]
  browserFlow: [first, second]
  browserSecurityHeaders: [{xFrameOptions: DENY}]
  smtpServer: [{host: first, from: a@example.com}, {host: second, from: b@example.com, port: '2222'}]
  attributes: [{one: first}, {two: second}]
