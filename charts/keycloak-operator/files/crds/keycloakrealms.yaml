# Generated from src/api.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: keycloakrealms.k8s.bnerd.com
spec:
  group: k8s.bnerd.com
  names:
    categories:
    - keycloak
    kind: KeycloakRealm
    plural: keycloakrealms
    shortNames:
    - kcr
    singular: keycloakrealm
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.issuerUrl
      name: Issuer
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A realm, on a KeycloakInstance or on an external Keycloak.
        properties:
          spec:
            description: A realm. What is left out is not managed.
            properties:
              adminPermissions:
                description: >-
                  Fine-grained permissions in the admin console and API. They turn on
                  `settings.adminPermissionsEnabled`.
                items:
                  properties:
                    description:
                      description: Shown in the console.
                      maxLength: 255
                      nullable: true
                      type: string
                    name:
                      description: Unique among admin policies and admin permissions.
                      maxLength: 255
                      minLength: 1
                      type: string
                    policies:
                      description: Names from `adminPolicies`. It allows those who meet all of them.
                      items:
                        type: string
                      nullable: true
                      type: array
                    renamedFrom:
                      description: Its former name. It is renamed in place.
                      maxLength: 255
                      minLength: 1
                      nullable: true
                      type: string
                    resourceType:
                      description: What it is about.
                      enum:
                      - Users
                      - Groups
                      - Clients
                      - Roles
                      - Organizations
                      type: string
                    resources:
                      description: "Usernames, paths of groups, clientIds, roles (`name`, or `clientId/name`) or aliases. Default: all of that type."
                      items:
                        type: string
                      minItems: 1
                      nullable: true
                      type: array
                    scopes:
                      description: What it allows, such as `view`, `manage` or `manage-members`.
                      items:
                        type: string
                      minItems: 1
                      type: array
                  required:
                  - name
                  - resourceType
                  - scopes
                  type: object
                nullable: true
                type: array
              adminPolicies:
                description: Conditions for `adminPermissions`, such as being in a group.
                items:
                  properties:
                    config:
                      description: "As in Keycloak's export, with lists as lists: `roles: [{id: clerk}]`, `applyPolicies: [clerks]`."
                      nullable: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    decisionStrategy:
                      description: How the policies in `applyPolicies` combine.
                      enum:
                      - UNANIMOUS
                      - AFFIRMATIVE
                      - CONSENSUS
                      - null
                      nullable: true
                      type: string
                    description:
                      description: Shown in the console.
                      nullable: true
                      type: string
                    logic:
                      description: "`NEGATIVE` inverts the result."
                      enum:
                      - POSITIVE
                      - NEGATIVE
                      - null
                      nullable: true
                      type: string
                    name:
                      description: Unique among policies and permissions.
                      maxLength: 255
                      minLength: 1
                      type: string
                    renamedFrom:
                      description: Its former name. It is renamed in place.
                      maxLength: 255
                      minLength: 1
                      nullable: true
                      type: string
                    type:
                      description: >-
                        Such as `role`, `group`, `client`, `time` or `aggregate`; for a permission,
                        `resource` or `scope`.
                      type: string
                  required:
                  - name
                  - type
                  type: object
                nullable: true
                type: array
              adopt:
                description: Takes over a realm that exists in Keycloak and that no other resource owns.
                nullable: true
                type: boolean
              anonymousRegistrationPolicies:
                description: Client registration policies for requests with no token.
                items:
                  properties:
                    config:
                      additionalProperties:
                        maxProperties: 0
                        x-kubernetes-preserve-unknown-fields: true
                      description: Each is one value or a list.
                      nullable: true
                      type: object
                    name:
                      description: >-
                        Unique in its list. Naming one of Keycloak's own, such as `Trusted Hosts`,
                        changes it.
                      maxLength: 255
                      minLength: 1
                      type: string
                    providerId:
                      description: Its type, such as `trusted-hosts` or `max-clients`.
                      type: string
                    renamedFrom:
                      description: Its former name. It is renamed in place.
                      maxLength: 255
                      minLength: 1
                      nullable: true
                      type: string
                  required:
                  - name
                  - providerId
                  type: object
                nullable: true
                type: array
              authenticatedRegistrationPolicies:
                description: Client registration policies for requests with a token.
                items:
                  properties:
                    config:
                      additionalProperties:
                        maxProperties: 0
                        x-kubernetes-preserve-unknown-fields: true
                      description: Each is one value or a list.
                      nullable: true
                      type: object
                    name:
                      description: >-
                        Unique in its list. Naming one of Keycloak's own, such as `Trusted Hosts`,
                        changes it.
                      maxLength: 255
                      minLength: 1
                      type: string
                    providerId:
                      description: Its type, such as `trusted-hosts` or `max-clients`.
                      type: string
                    renamedFrom:
                      description: Its former name. It is renamed in place.
                      maxLength: 255
                      minLength: 1
                      nullable: true
                      type: string
                  required:
                  - name
                  - providerId
                  type: object
                nullable: true
                type: array
              authenticationFlows:
                description: Top-level flows. Bind one in `settings`, as `browserFlow`, or in a client.
                items:
                  properties:
                    alias:
                      description: Unique among the realm's flows and sub-flows.
                      maxLength: 240
                      minLength: 1
                      type: string
                      x-kubernetes-validations:
                      - message: a URL cannot name . or .., so this could never be changed or removed
                        rule: self != '.' && self != '..'
                    description:
                      description: Shown in the console.
                      maxLength: 255
                      nullable: true
                      type: string
                    executions:
                      description: The steps, in order.
                      items:
                        description: One authenticator, or with `subFlow` and `executions` a sub-flow.
                        properties:
                          authenticator:
                            description: >-
                              Such as `auth-cookie`. On a sub-flow, the form that it shows, such as
                              `registration-page-form`.
                            nullable: true
                            type: string
                          config:
                            additionalProperties:
                              maxItems: 0
                              maxProperties: 0
                              x-kubernetes-preserve-unknown-fields: true
                            description: The authenticator's settings.
                            nullable: true
                            type: object
                          configAlias:
                            description: "The name of `config`. Default: one made from the flow's alias."
                            nullable: true
                            type: string
                          description:
                            description: The description of the sub-flow.
                            nullable: true
                            type: string
                          executions:
                            description: The steps of the sub-flow, with these same fields.
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            nullable: true
                            type: array
                          requirement:
                            description: How the step counts.
                            enum:
                            - REQUIRED
                            - ALTERNATIVE
                            - CONDITIONAL
                            - DISABLED
                            type: string
                          secretConfig:
                            additionalProperties:
                              description: One value of a Secret in the same namespace.
                              properties:
                                key:
                                  description: The key that holds the value.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                                name:
                                  description: The Secret's name.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                            description: Entries of `config` that come from Secrets, such as `secret.key`.
                            nullable: true
                            type: object
                          subFlow:
                            description: The alias of the sub-flow.
                            nullable: true
                            type: string
                        required:
                        - requirement
                        type: object
                      minItems: 1
                      type: array
                    providerId:
                      description: "`basic-flow` (default), or `client-flow` to authenticate clients."
                      nullable: true
                      type: string
                    renamedFrom:
                      description: Its former alias. It is renamed in place, and stays bound.
                      maxLength: 255
                      minLength: 1
                      nullable: true
                      type: string
                  required:
                  - alias
                  - executions
                  type: object
                nullable: true
                type: array
              clientGrants:
                description: The other namespaces that may add clients.
                items:
                  properties:
                    allowAdopt:
                      description: >-
                        Allows `adopt` of a client that is not the namespace's own, if that holds no
                        more than this grant allows.
                      nullable: true
                      type: boolean
                    allowAttributes:
                      description: The attributes that its service accounts and groups may have.
                      items:
                        type: string
                      nullable: true
                      type: array
                    allowClaims:
                      description: >-
                        Claims and SAML attributes that its mappers may fill although other
                        applications trust them, such as `roles`.
                      items:
                        type: string
                      nullable: true
                      type: array
                    allowClientAttributes:
                      description: >-
                        The attributes that its clients and client scopes may have, besides those that
                        are known to be harmless.
                      items:
                        type: string
                      nullable: true
                      type: array
                    allowClientScopes:
                      description: >-
                        Client scopes that it may use, besides Keycloak's own and those that the realm
                        gives to every client.
                      items:
                        type: string
                      nullable: true
                      type: array
                    allowFlows:
                      description: The flows that its clients may use in place of the realm's, by alias.
                      items:
                        type: string
                      nullable: true
                      type: array
                    allowFullScope:
                      description: >-
                        Allows `fullScopeAllowed`, with which a token carries every role of its user,
                        an admin's too.
                      nullable: true
                      type: boolean
                    allowGroups:
                      description: The groups that its service accounts may join, by path.
                      items:
                        type: string
                      nullable: true
                      type: array
                    allowMappers:
                      description: >-
                        Types of mapper that it may use with any settings, such as
                        `oidc-hardcoded-claim-mapper`.
                      items:
                        type: string
                      nullable: true
                      type: array
                    allowRoles:
                      description: >-
                        The roles that its clients may hold or map, besides those of the namespace's
                        own clients.
                      nullable: true
                      properties:
                        client:
                          additionalProperties:
                            items:
                              type: string
                            type: array
                          description: Roles of clients, under each client's clientId.
                          nullable: true
                          type: object
                        realm:
                          description: Roles of the realm.
                          items:
                            type: string
                          nullable: true
                          type: array
                      type: object
                    allowSessionNotes:
                      description: >-
                        The session notes that its mappers may read, besides those that are known to be
                        harmless.
                      items:
                        type: string
                      nullable: true
                      type: array
                    clientIdPrefix:
                      description: "What its new clientIds, groups and client scopes start with. Default: the namespace and a dash. `\"\"` allows any clientId."
                      nullable: true
                      type: string
                    namespace:
                      description: The namespace whose KeycloakClients may use this realm.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                  required:
                  - namespace
                  type: object
                nullable: true
                type: array
              clientPolicies:
                description: Which clients get which `clientProfiles`.
                items:
                  properties:
                    conditions:
                      description: Each has `condition` and `configuration`, as in the console's JSON editor.
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                      type: array
                    description:
                      description: Shown in the console.
                      nullable: true
                      type: string
                    enabled:
                      description: "Default: true."
                      nullable: true
                      type: boolean
                    name:
                      description: Unique in the realm.
                      maxLength: 255
                      minLength: 1
                      type: string
                    profiles:
                      description: The profiles that apply, by name.
                      items:
                        type: string
                      nullable: true
                      type: array
                    renamedFrom:
                      description: Its former name. It is renamed in place.
                      maxLength: 255
                      minLength: 1
                      nullable: true
                      type: string
                  required:
                  - name
                  type: object
                nullable: true
                type: array
              clientProfiles:
                description: What `clientPolicies` can enforce.
                items:
                  properties:
                    description:
                      description: Shown in the console.
                      nullable: true
                      type: string
                    executors:
                      description: Each has `executor` and `configuration`, as in the console's JSON editor.
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                      type: array
                    name:
                      description: What policies refer to.
                      maxLength: 255
                      minLength: 1
                      type: string
                    renamedFrom:
                      description: Its former name. It is renamed in place.
                      maxLength: 255
                      minLength: 1
                      nullable: true
                      type: string
                  required:
                  - name
                  type: object
                nullable: true
                type: array
              clientScopes:
                description: Sets of mappers and roles that clients share.
                items:
                  properties:
                    attributes:
                      additionalProperties:
                        maxItems: 0
                        maxProperties: 0
                        x-kubernetes-preserve-unknown-fields: true
                      description: Such as `include.in.token.scope` or `consent.screen.text`.
                      nullable: true
                      type: object
                    description:
                      description: Shown in the console.
                      maxLength: 255
                      nullable: true
                      type: string
                    name:
                      description: What clients ask for. Naming one of Keycloak's own scopes adds to it.
                      maxLength: 255
                      minLength: 1
                      pattern: ^\S+$
                      type: string
                    protocol:
                      description: "Default: `openid-connect`."
                      enum:
                      - openid-connect
                      - saml
                      - null
                      nullable: true
                      type: string
                    protocolMappers:
                      description: What it puts into tokens or assertions.
                      items:
                        properties:
                          config:
                            additionalProperties:
                              maxItems: 0
                              maxProperties: 0
                              x-kubernetes-preserve-unknown-fields: true
                            description: The mapper's settings, such as `claim.name`.
                            nullable: true
                            type: object
                          name:
                            description: Unique among its neighbours.
                            maxLength: 255
                            minLength: 1
                            type: string
                          protocol:
                            description: "Default: that of the client or scope."
                            enum:
                            - openid-connect
                            - saml
                            - null
                            nullable: true
                            type: string
                          protocolMapper:
                            description: The type of mapper, such as `oidc-group-membership-mapper`.
                            maxLength: 255
                            minLength: 1
                            type: string
                          renamedFrom:
                            description: "Refused: Keycloak cannot rename a mapper. It holds no data, so just change the name."
                            maxLength: 255
                            minLength: 1
                            nullable: true
                            type: string
                        required:
                        - name
                        - protocolMapper
                        type: object
                      nullable: true
                      type: array
                    renamedFrom:
                      description: Its former name. It is renamed in place, and clients keep it.
                      maxLength: 255
                      minLength: 1
                      nullable: true
                      type: string
                    scopeMappings:
                      description: The roles that it lets into tokens.
                      nullable: true
                      properties:
                        client:
                          additionalProperties:
                            items:
                              type: string
                            type: array
                          description: Roles of clients, under each client's clientId.
                          nullable: true
                          type: object
                        realm:
                          description: Roles of the realm.
                          items:
                            type: string
                          nullable: true
                          type: array
                      type: object
                  required:
                  - name
                  type: object
                nullable: true
                type: array
              defaultDefaultClientScopes:
                description: Default scopes of new clients, besides Keycloak's own.
                items:
                  type: string
                nullable: true
                type: array
              defaultGroups:
                description: "Groups that new users join, by path: `/staff/support`. Write a slash in a name as `~/`."
                items:
                  type: string
                nullable: true
                type: array
              defaultOptionalClientScopes:
                description: Optional scopes of new clients, besides Keycloak's own.
                items:
                  type: string
                nullable: true
                type: array
              defaultRoles:
                description: Roles that every user gets, besides Keycloak's own.
                nullable: true
                properties:
                  client:
                    additionalProperties:
                      items:
                        type: string
                      type: array
                    description: Roles of clients, under each client's clientId.
                    nullable: true
                    type: object
                  realm:
                    description: Roles of the realm.
                    items:
                      type: string
                    nullable: true
                    type: array
                type: object
              deletionPolicy:
                description: "What deleting this resource does to the realm. Default: `DeleteIfEmpty`, or `Retain` if it was adopted."
                enum:
                - Delete
                - Retain
                - DeleteIfEmpty
                - null
                nullable: true
                type: string
              driftPolicy:
                description: "What happens to changes made in Keycloak. Default: `Repair`."
                enum:
                - Repair
                - Report
                - null
                nullable: true
                type: string
              external:
                description: A Keycloak that this operator does not run.
                nullable: true
                properties:
                  caSecretRef:
                    description: The certificates to trust instead of the system's.
                    nullable: true
                    properties:
                      key:
                        description: "The key that holds the PEM. Default: `ca.crt`."
                        nullable: true
                        type: string
                      name:
                        description: The Secret's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                  credentialsSecretRef:
                    description: "The account: keys `username` and `password`, or `client-id` and `client-secret`."
                    properties:
                      name:
                        description: The Secret's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        type: string
                      passwordKey:
                        description: "The key of the password. Default: `password`."
                        nullable: true
                        type: string
                      usernameKey:
                        description: "The key of the user name. Default: `username`."
                        nullable: true
                        type: string
                    required:
                    - name
                    type: object
                  loginRealm:
                    description: "The realm that the account is in. Default: `master`. An account of another realm can only manage that one."
                    maxLength: 240
                    minLength: 1
                    nullable: true
                    type: string
                  url:
                    description: The server's base URL, with its path prefix if it has one.
                    maxLength: 2048
                    type: string
                    x-kubernetes-validations:
                    - message: >-
                        write a URL such as https://sso.example.com/auth, with no user, query or
                        fragment
                      rule: self.matches('^https?://[^/?#@ ]+(/[^?# ]*)?$')
                required:
                - credentialsSecretRef
                - url
                type: object
              groups:
                description: Top-level groups.
                items:
                  properties:
                    attributes:
                      additionalProperties:
                        maxProperties: 0
                        x-kubernetes-preserve-unknown-fields: true
                      description: Each is one value or a list.
                      nullable: true
                      type: object
                    description:
                      description: Shown in the console.
                      maxLength: 255
                      nullable: true
                      type: string
                    name:
                      description: Unique among its siblings.
                      maxLength: 255
                      minLength: 1
                      type: string
                    renamedFrom:
                      description: "Its former name, or its former path to move it: `/staff/support`. It keeps its members."
                      maxLength: 4096
                      minLength: 1
                      nullable: true
                      type: string
                    roles:
                      description: The roles that its members hold.
                      nullable: true
                      properties:
                        client:
                          additionalProperties:
                            items:
                              type: string
                            type: array
                          description: Roles of clients, under each client's clientId.
                          nullable: true
                          type: object
                        realm:
                          description: Roles of the realm.
                          items:
                            type: string
                          nullable: true
                          type: array
                      type: object
                    subGroups:
                      description: Groups inside this one, with these same fields.
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                      type: array
                  required:
                  - name
                  type: object
                nullable: true
                type: array
              identityProviders:
                description: Other login servers that users may come from.
                items:
                  properties:
                    addReadTokenRoleOnCreate:
                      description: Lets new users read the tokens kept.
                      nullable: true
                      type: boolean
                    alias:
                      description: Identifies it, and is part of its redirect URI.
                      maxLength: 255
                      minLength: 1
                      type: string
                      x-kubernetes-validations:
                      - message: a URL cannot name . or .., so this could never be changed or removed
                        rule: self != '.' && self != '..'
                    config:
                      additionalProperties:
                        maxItems: 0
                        maxProperties: 0
                        x-kubernetes-preserve-unknown-fields: true
                      description: Such as `clientId`, `authorizationUrl` and `tokenUrl`.
                      nullable: true
                      type: object
                    displayName:
                      description: Shown on the login page.
                      nullable: true
                      type: string
                    enabled:
                      description: "Default: true."
                      nullable: true
                      type: boolean
                    firstBrokerLoginFlowAlias:
                      description: The flow for a user's first login.
                      nullable: true
                      type: string
                    hideOnLogin:
                      description: Keeps it off the login page.
                      nullable: true
                      type: boolean
                    linkOnly:
                      description: Only links accounts, and logs nobody in.
                      nullable: true
                      type: boolean
                    mappers:
                      description: What is taken over from its tokens.
                      items:
                        properties:
                          config:
                            additionalProperties:
                              maxItems: 0
                              maxProperties: 0
                              x-kubernetes-preserve-unknown-fields: true
                            description: The mapper's settings, such as `syncMode`.
                            nullable: true
                            type: object
                          identityProviderMapper:
                            description: Its type, such as `oidc-user-attribute-idp-mapper`.
                            type: string
                          name:
                            description: Unique in this provider.
                            maxLength: 255
                            minLength: 1
                            type: string
                          renamedFrom:
                            description: Its former name. It is renamed in place.
                            maxLength: 255
                            minLength: 1
                            nullable: true
                            type: string
                        required:
                        - identityProviderMapper
                        - name
                        type: object
                      nullable: true
                      type: array
                    metadata:
                      description: That document itself, in place of `metadataUrl`. At most 128 KiB.
                      maxLength: 131072
                      minLength: 1
                      nullable: true
                      type: string
                    metadataUrl:
                      description: >-
                        The address of its OpenID discovery document or its SAML metadata, from which
                        `config` is filled in.
                      maxLength: 2048
                      nullable: true
                      pattern: ^https?://
                      type: string
                    postBrokerLoginFlowAlias:
                      description: The flow after every login.
                      nullable: true
                      type: string
                    providerId:
                      description: Its type, such as `oidc`, `saml` or `github`.
                      type: string
                    renamedFrom:
                      description: "Refused: Keycloak cannot change an alias and keep the accounts that are linked to it."
                      maxLength: 255
                      minLength: 1
                      nullable: true
                      type: string
                    secretConfig:
                      additionalProperties:
                        description: One value of a Secret in the same namespace.
                        properties:
                          key:
                            description: The key that holds the value.
                            maxLength: 253
                            minLength: 1
                            type: string
                          name:
                            description: The Secret's name.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      description: Entries of `config` that come from Secrets, such as `clientSecret`.
                      nullable: true
                      type: object
                    storeToken:
                      description: Keeps its tokens.
                      nullable: true
                      type: boolean
                    trustEmail:
                      description: Takes its email addresses as confirmed.
                      nullable: true
                      type: boolean
                  required:
                  - alias
                  - providerId
                  type: object
                nullable: true
                type: array
              instanceRef:
                description: The KeycloakInstance that holds the realm.
                nullable: true
                properties:
                  name:
                    description: The object's name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              keyProviders:
                description: Keys for signing and encryption, besides the four that Keycloak makes.
                items:
                  properties:
                    config:
                      additionalProperties:
                        maxProperties: 0
                        x-kubernetes-preserve-unknown-fields: true
                      description: >-
                        Such as `priority`, `active` and `algorithm`. The size or curve of a generated
                        key cannot change.
                      nullable: true
                      type: object
                    name:
                      description: Unique in the realm.
                      maxLength: 255
                      minLength: 1
                      type: string
                    providerId:
                      description: Its type, such as `rsa-generated`, `ecdsa-generated` or `rsa`.
                      type: string
                    renamedFrom:
                      description: Its former name. It is renamed in place, and keeps its key.
                      maxLength: 255
                      minLength: 1
                      nullable: true
                      type: string
                    secretConfig:
                      additionalProperties:
                        description: One value of a Secret in the same namespace.
                        properties:
                          key:
                            description: The key that holds the value.
                            maxLength: 253
                            minLength: 1
                            type: string
                          name:
                            description: The Secret's name.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      description: Entries of `config` that come from Secrets, such as `privateKey`.
                      nullable: true
                      type: object
                  required:
                  - name
                  - providerId
                  type: object
                nullable: true
                type: array
              keyRotation:
                description: Replaces the generated signing keys on a schedule.
                nullable: true
                properties:
                  includeSaml:
                    description: >-
                      Also rotates the RS256 key of a realm with SAML clients or providers, which may
                      pin its certificate.
                    nullable: true
                    type: boolean
                  overlap:
                    description: "How long the old key still verifies. Default: until all that it signed has expired."
                    maxLength: 32
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: write a time such as 90s, 30m, 1h30m or 90d
                      rule: self.matches('^([0-9]{1,7}[dhms]){1,4}$')
                  period:
                    description: >-
                      How long each key signs, such as `90d`. From 10s to 3650d. Without it, keys
                      only rotate on request.
                    maxLength: 32
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: write a time such as 90s, 30m, 1h30m or 90d
                      rule: self.matches('^([0-9]{1,7}[dhms]){1,4}$')
                  publishAhead:
                    description: "How long a new key is published before it signs. Default: 2h, or half the period if that is less."
                    maxLength: 32
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: write a time such as 90s, 30m, 1h30m or 90d
                      rule: self.matches('^([0-9]{1,7}[dhms]){1,4}$')
                type: object
              localizations:
                description: Texts that replace the theme's.
                items:
                  properties:
                    locale:
                      description: Such as `de` or `pt-BR`.
                      maxLength: 255
                      minLength: 1
                      type: string
                      x-kubernetes-validations:
                      - message: a URL cannot name . or .., so this could never be changed or removed
                        rule: self != '.' && self != '..'
                    texts:
                      additionalProperties:
                        maxItems: 0
                        maxProperties: 0
                        x-kubernetes-preserve-unknown-fields: true
                      description: Texts by message key.
                      type: object
                  required:
                  - locale
                  - texts
                  type: object
                nullable: true
                type: array
              manage:
                description: "How much of the realm this resource manages. Default: `Declared`. With `Everything` it also undoes what no resource declares. With `Clients` it only lets KeycloakClients into a realm that someone else owns, and never writes, creates or deletes the realm."
                enum:
                - Clients
                - Declared
                - Everything
                - null
                nullable: true
                type: string
              organizations:
                description: They need `settings.organizationsEnabled`.
                items:
                  properties:
                    alias:
                      description: Identifies it, in tokens too.
                      maxLength: 255
                      minLength: 1
                      type: string
                    attributes:
                      additionalProperties:
                        maxProperties: 0
                        x-kubernetes-preserve-unknown-fields: true
                      description: Each is one value or a list.
                      nullable: true
                      type: object
                    description:
                      description: Shown in the console.
                      nullable: true
                      type: string
                    domains:
                      description: The email domains of its members.
                      items:
                        properties:
                          autoRedirect:
                            description: Sends them there unasked. It needs Keycloak 26.8.
                            nullable: true
                            type: boolean
                          identityProviderAlias:
                            description: >-
                              The one of `identityProviders` at which its users log in. It needs Keycloak
                              26.8.
                            nullable: true
                            type: string
                          name:
                            description: Such as `example.com`.
                            type: string
                          verified:
                            description: Whether its ownership is confirmed.
                            nullable: true
                            type: boolean
                        required:
                        - name
                        type: object
                      nullable: true
                      type: array
                    enabled:
                      description: "Default: true."
                      nullable: true
                      type: boolean
                    groups:
                      description: >-
                        Its own groups. They need Keycloak 26.6, and their roles 26.7. They can be
                        renamed, and not moved.
                      items:
                        properties:
                          attributes:
                            additionalProperties:
                              maxProperties: 0
                              x-kubernetes-preserve-unknown-fields: true
                            description: Each is one value or a list.
                            nullable: true
                            type: object
                          description:
                            description: Shown in the console.
                            maxLength: 255
                            nullable: true
                            type: string
                          name:
                            description: Unique among its siblings.
                            maxLength: 255
                            minLength: 1
                            type: string
                          renamedFrom:
                            description: "Its former name, or its former path to move it: `/staff/support`. It keeps its members."
                            maxLength: 4096
                            minLength: 1
                            nullable: true
                            type: string
                          roles:
                            description: The roles that its members hold.
                            nullable: true
                            properties:
                              client:
                                additionalProperties:
                                  items:
                                    type: string
                                  type: array
                                description: Roles of clients, under each client's clientId.
                                nullable: true
                                type: object
                              realm:
                                description: Roles of the realm.
                                items:
                                  type: string
                                nullable: true
                                type: array
                            type: object
                          subGroups:
                            description: Groups inside this one, with these same fields.
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            nullable: true
                            type: array
                        required:
                        - name
                        type: object
                      nullable: true
                      type: array
                    identityProviders:
                      description: Its identity providers, by alias.
                      items:
                        type: string
                      nullable: true
                      type: array
                    name:
                      description: Shown to users.
                      maxLength: 255
                      minLength: 1
                      type: string
                    redirectUrl:
                      description: Where users go after they accept an invitation.
                      nullable: true
                      type: string
                    renamedFrom:
                      description: "Refused: Keycloak cannot change the alias of an organization."
                      maxLength: 255
                      minLength: 1
                      nullable: true
                      type: string
                  required:
                  - alias
                  - name
                  type: object
                nullable: true
                type: array
              realmName:
                description: "The name in Keycloak. Default: `metadata.name`. Immutable."
                maxLength: 240
                minLength: 1
                nullable: true
                type: string
                x-kubernetes-validations:
                - message: Keycloak takes no realm name with a slash, and neither . nor ..
                  rule: "!self.contains('/') && self != '.' && self != '..'"
              removals:
                description: Says what becomes of dropped objects whose removal would destroy data.
                nullable: true
                properties:
                  confirmed:
                    description: "The removals that may go ahead, as the status names them: `group staff`, `role admin`."
                    items:
                      type: string
                    nullable: true
                    type: array
                  released:
                    description: >-
                      The dropped objects that stay in Keycloak and are no longer managed, named in
                      the same way.
                    items:
                      type: string
                    nullable: true
                    type: array
                  requireConfirmation:
                    description: "With false, such removals go ahead unasked. Default: true. A realm's setting covers its clients too."
                    nullable: true
                    type: boolean
                type: object
              requiredActions:
                description: What users can be asked to do at login.
                items:
                  properties:
                    alias:
                      description: Such as `CONFIGURE_TOTP`.
                      maxLength: 255
                      minLength: 1
                      type: string
                    config:
                      additionalProperties:
                        maxItems: 0
                        maxProperties: 0
                        x-kubernetes-preserve-unknown-fields: true
                      description: The action's settings.
                      nullable: true
                      type: object
                    defaultAction:
                      description: Asks every new user for it.
                      nullable: true
                      type: boolean
                    enabled:
                      description: Whether users can be asked for it.
                      nullable: true
                      type: boolean
                    name:
                      description: Shown in the console.
                      nullable: true
                      type: string
                    priority:
                      description: The lowest comes first.
                      format: int32
                      nullable: true
                      type: integer
                  required:
                  - alias
                  type: object
                nullable: true
                type: array
              roles:
                description: Realm roles.
                items:
                  properties:
                    attributes:
                      additionalProperties:
                        maxProperties: 0
                        x-kubernetes-preserve-unknown-fields: true
                      description: Each is one value or a list.
                      nullable: true
                      type: object
                    composites:
                      description: The roles that come with this one.
                      nullable: true
                      properties:
                        client:
                          additionalProperties:
                            items:
                              type: string
                            type: array
                          description: Roles of clients, under each client's clientId.
                          nullable: true
                          type: object
                        realm:
                          description: Roles of the realm.
                          items:
                            type: string
                          nullable: true
                          type: array
                      type: object
                    description:
                      description: Shown in the console.
                      maxLength: 255
                      nullable: true
                      type: string
                    name:
                      description: The role's name, as it appears in tokens.
                      maxLength: 255
                      minLength: 1
                      type: string
                    renamedFrom:
                      description: Its former name. It is renamed in place, and whoever holds it keeps it.
                      maxLength: 255
                      minLength: 1
                      nullable: true
                      type: string
                  required:
                  - name
                  type: object
                nullable: true
                type: array
              settings:
                description: >-
                  Realm settings under Keycloak's own names, such as `displayName`,
                  `accessTokenLifespan` or `smtpServer`.
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              smtpPasswordSecretRef:
                description: The password of `settings.smtpServer`.
                nullable: true
                properties:
                  key:
                    description: The key that holds the value.
                    maxLength: 253
                    minLength: 1
                    type: string
                  name:
                    description: The Secret's name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - key
                - name
                type: object
              userFederation:
                description: User directories, such as LDAP.
                items:
                  properties:
                    config:
                      additionalProperties:
                        maxProperties: 0
                        x-kubernetes-preserve-unknown-fields: true
                      description: Such as `connectionUrl`, `usersDn` and `editMode`. Each is one value or a list.
                      nullable: true
                      type: object
                    mappers:
                      description: Added to those that Keycloak makes. Naming one of those changes it.
                      items:
                        properties:
                          config:
                            additionalProperties:
                              maxProperties: 0
                              x-kubernetes-preserve-unknown-fields: true
                            description: Each is one value or a list.
                            nullable: true
                            type: object
                          name:
                            description: Unique in this directory.
                            maxLength: 255
                            minLength: 1
                            type: string
                          providerId:
                            description: Its type, such as `group-ldap-mapper`.
                            type: string
                          renamedFrom:
                            description: Its former name. It is renamed in place.
                            maxLength: 255
                            minLength: 1
                            nullable: true
                            type: string
                        required:
                        - name
                        - providerId
                        type: object
                      nullable: true
                      type: array
                    name:
                      description: Unique in the realm.
                      maxLength: 255
                      minLength: 1
                      type: string
                    providerId:
                      description: Its type, such as `ldap` or `kerberos`.
                      type: string
                    renamedFrom:
                      description: Its former name. It is renamed in place, and keeps its imported users.
                      maxLength: 255
                      minLength: 1
                      nullable: true
                      type: string
                    secretConfig:
                      additionalProperties:
                        description: One value of a Secret in the same namespace.
                        properties:
                          key:
                            description: The key that holds the value.
                            maxLength: 253
                            minLength: 1
                            type: string
                          name:
                            description: The Secret's name.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      description: Entries of `config` that come from Secrets, such as `bindCredential`.
                      nullable: true
                      type: object
                  required:
                  - name
                  - providerId
                  type: object
                nullable: true
                type: array
              userProfile:
                description: "The user profile, as in the console's JSON editor: `attributes`, `groups`, `unmanagedAttributePolicy`."
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              users:
                description: Users for bootstrap and service use. Each costs three requests in a drift check.
                items:
                  properties:
                    adopt:
                      description: >-
                        Takes over an account of this name that someone else made. Its password then
                        opens all that is declared here.
                      nullable: true
                      type: boolean
                    attributes:
                      additionalProperties:
                        maxProperties: 0
                        x-kubernetes-preserve-unknown-fields: true
                      description: Each is one value or a list, and must be allowed by `userProfile`.
                      nullable: true
                      type: object
                    email:
                      description: Keycloak keeps it in lower case.
                      nullable: true
                      type: string
                    emailVerified:
                      description: Whether the address counts as confirmed.
                      nullable: true
                      type: boolean
                    enabled:
                      description: "Default: true."
                      nullable: true
                      type: boolean
                    firstName:
                      description: The given name.
                      nullable: true
                      type: string
                    groups:
                      description: The groups that the user is in, by path.
                      items:
                        type: string
                      nullable: true
                      type: array
                    initialPasswordSecretRef:
                      description: Set when the user is created, and never again.
                      nullable: true
                      properties:
                        key:
                          description: The key that holds the value.
                          maxLength: 253
                          minLength: 1
                          type: string
                        name:
                          description: The Secret's name.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    lastName:
                      description: The family name.
                      nullable: true
                      type: string
                    removalPolicy:
                      description: "What dropping the user from this list does. Default: `Disable`."
                      enum:
                      - Disable
                      - Delete
                      - null
                      nullable: true
                      type: string
                    renamedFrom:
                      description: Their former username. It needs `settings.editUsernameAllowed`.
                      maxLength: 255
                      minLength: 1
                      nullable: true
                      type: string
                    roles:
                      description: The roles that the user holds.
                      nullable: true
                      properties:
                        client:
                          additionalProperties:
                            items:
                              type: string
                            type: array
                          description: Roles of clients, under each client's clientId.
                          nullable: true
                          type: object
                        realm:
                          description: Roles of the realm.
                          items:
                            type: string
                          nullable: true
                          type: array
                      type: object
                    temporaryPassword:
                      description: Makes the user choose another password at the first login.
                      nullable: true
                      type: boolean
                    username:
                      description: Keycloak keeps it in lower case.
                      maxLength: 255
                      minLength: 1
                      type: string
                  required:
                  - username
                  type: object
                maxItems: 100
                nullable: true
                type: array
              workflows:
                description: >-
                  What Keycloak does to users or clients by itself, such as disabling those who
                  stay away.
                items:
                  properties:
                    concurrency:
                      description: "What an event does to a run in progress: `cancel-in-progress` and `restart-in-progress`."
                      nullable: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    enabled:
                      description: "Default: true."
                      nullable: true
                      type: boolean
                    if:
                      description: For whom it starts, such as `has-role(guest)`.
                      nullable: true
                      type: string
                    name:
                      description: Unique in the realm.
                      maxLength: 255
                      minLength: 1
                      type: string
                    "on":
                      description: The events that start it, such as `user-created`.
                      nullable: true
                      type: string
                    renamedFrom:
                      description: Its former name. It is renamed in place.
                      maxLength: 255
                      minLength: 1
                      nullable: true
                      type: string
                    schedule:
                      description: "Starts it by the clock: `after` and `batch-size`."
                      nullable: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    steps:
                      description: In order.
                      items:
                        properties:
                          after:
                            description: The wait before it, such as `30d`.
                            maxItems: 0
                            maxProperties: 0
                            x-kubernetes-preserve-unknown-fields: true
                          uses:
                            description: Such as `notify-user` or `disable-user`.
                            type: string
                          with:
                            additionalProperties:
                              maxProperties: 0
                              x-kubernetes-preserve-unknown-fields: true
                            description: The step's settings. Each is one value or a list.
                            nullable: true
                            type: object
                        required:
                        - uses
                        type: object
                      minItems: 1
                      type: array
                    "true":
                      description: The same as `on`. kubectl reads that key as this one unless it is in quotes.
                      nullable: true
                      type: string
                  required:
                  - name
                  - steps
                  type: object
                nullable: true
                type: array
            type: object
            x-kubernetes-validations:
            - message: set exactly one of instanceRef and external
              rule: has(self.instanceRef) != has(self.external)
            - message: "manage: Clients writes nothing to the realm: keep only external or instanceRef, realmName, clientGrants and removals"
              rule: "!has(self.manage) || self.manage != 'Clients' || !(has(self.adopt) || has(self.deletionPolicy) || has(self.keyRotation) || has(self.settings) || has(self.smtpPasswordSecretRef) || has(self.roles) || has(self.defaultRoles) || has(self.groups) || has(self.defaultGroups) || has(self.clientScopes) || has(self.defaultDefaultClientScopes) || has(self.defaultOptionalClientScopes) || has(self.identityProviders) || has(self.authenticationFlows) || has(self.requiredActions) || has(self.userFederation) || has(self.keyProviders) || has(self.userProfile) || has(self.organizations) || has(self.clientProfiles) || has(self.clientPolicies) || has(self.localizations) || has(self.adminPolicies) || has(self.adminPermissions) || has(self.anonymousRegistrationPolicies) || has(self.authenticatedRegistrationPolicies) || has(self.workflows) || has(self.users))"
          status:
            default:
              observedGeneration: -1
            description: What the status of every kind holds.
            nullable: true
            properties:
              conditions:
                description: "`Ready`, and what else applies. A message names the cause and the remedy."
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              id:
                description: Keycloak's own id of the realm.
                nullable: true
                type: string
              issuerUrl:
                description: The `iss` of the realm's tokens.
                nullable: true
                type: string
              nextKeyRotation:
                description: When another key is to sign.
                format: date-time
                nullable: true
                type: string
              observedGeneration:
                description: >-
                  The generation that this status describes; -1 until the operator has seen the
                  resource.
                format: int64
                nullable: true
                type: integer
              phase:
                description: The state of the resource, in one word.
                nullable: true
                type: string
              rotatedFor:
                description: >-
                  The last value of the annotation `k8s.bnerd.com/rotate` for which new keys were
                  made.
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: KeycloakRealm
        type: object
        x-kubernetes-validations:
        - message: "spec.realmName cannot change: make a new KeycloakRealm"
          rule: "(has(self.spec.realmName) ? self.spec.realmName : self.metadata.name) == (has(oldSelf.spec.realmName) ? oldSelf.spec.realmName : self.metadata.name)"
        - message: "an account only has rights in its own realm: external.loginRealm must be master or this realm"
          rule: "!has(self.spec.external) || !has(self.spec.external.loginRealm) || self.spec.external.loginRealm in ['master', has(self.spec.realmName) ? self.spec.realmName : self.metadata.name]"
        - message: "manage: Everything would remove the operator's own account, so it is not for the realm that this is in"
          rule: "!has(self.spec.manage) || self.spec.manage != 'Everything' || (has(self.spec.realmName) ? self.spec.realmName : self.metadata.name) != 'master' && (!has(self.spec.external) || !has(self.spec.external.loginRealm) || self.spec.external.loginRealm == 'master')"
    served: true
    storage: true
    subresources:
      status: {}
