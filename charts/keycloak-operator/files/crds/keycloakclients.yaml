# Generated from src/api.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: keycloakclients.k8s.bnerd.com
spec:
  group: k8s.bnerd.com
  names:
    categories:
    - keycloak
    kind: KeycloakClient
    plural: keycloakclients
    shortNames:
    - kcc
    singular: keycloakclient
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.realmRef.name
      name: Realm
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.secretName
      name: Secret
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: An OpenID Connect or SAML client, and the Secret with its credentials.
        properties:
          spec:
            description: A client of a realm. A field that is left out is not managed.
            properties:
              adminUrl:
                description: Where Keycloak sends logout and revocation requests.
                maxLength: 255
                nullable: true
                type: string
              adopt:
                description: Takes over a client that exists in Keycloak and that no other resource owns.
                nullable: true
                type: boolean
              alwaysDisplayInConsole:
                description: Lists it in the account console even with no session.
                nullable: true
                type: boolean
              attributes:
                additionalProperties:
                  maxProperties: 0
                  x-kubernetes-preserve-unknown-fields: true
                description: >-
                  Further settings, such as `pkce.code.challenge.method` or
                  `saml.client.signature`. A list is joined with `##`.
                nullable: true
                type: object
              authenticationFlowBindingOverrides:
                description: Flows that replace the realm's, by alias.
                nullable: true
                properties:
                  browser:
                    description: For logins in a browser.
                    nullable: true
                    type: string
                  direct_grant:
                    description: For the password grant.
                    nullable: true
                    type: string
                type: object
              authorization:
                description: Turns on authorization services.
                nullable: true
                properties:
                  allowRemoteResourceManagement:
                    description: Lets the client manage resources through the protection API.
                    nullable: true
                    type: boolean
                  decisionStrategy:
                    description: How the permissions of one resource combine.
                    enum:
                    - UNANIMOUS
                    - AFFIRMATIVE
                    - CONSENSUS
                    - null
                    nullable: true
                    type: string
                  permissions:
                    description: Tie policies to resources (type `resource`) or to scopes (type `scope`).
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
                  policies:
                    description: Conditions, such as having a role.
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
                  policyEnforcementMode:
                    description: What happens to a request that no permission covers.
                    enum:
                    - ENFORCING
                    - PERMISSIVE
                    - DISABLED
                    - null
                    nullable: true
                    type: string
                  resources:
                    description: What is protected.
                    items:
                      properties:
                        attributes:
                          additionalProperties:
                            maxProperties: 0
                            x-kubernetes-preserve-unknown-fields: true
                          description: Each is one value or a list.
                          nullable: true
                          type: object
                        displayName:
                          description: Shown to users.
                          nullable: true
                          type: string
                        name:
                          description: Unique in this client.
                          maxLength: 255
                          minLength: 1
                          type: string
                        ownerManagedAccess:
                          description: Lets its owner share it.
                          nullable: true
                          type: boolean
                        renamedFrom:
                          description: Its former name. It is renamed in place.
                          maxLength: 255
                          minLength: 1
                          nullable: true
                          type: string
                        scopes:
                          description: Names from `scopes`.
                          items:
                            type: string
                          nullable: true
                          type: array
                        type:
                          description: Groups resources, so that one permission covers them all.
                          nullable: true
                          type: string
                        uris:
                          description: The paths that it stands for.
                          items:
                            type: string
                          nullable: true
                          type: array
                      required:
                      - name
                      type: object
                    nullable: true
                    type: array
                  scopes:
                    description: What can be done with resources.
                    items:
                      properties:
                        displayName:
                          description: Shown to users.
                          nullable: true
                          type: string
                        iconUri:
                          description: Shown to users.
                          nullable: true
                          type: string
                        name:
                          description: Such as `read`.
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
                type: object
              baseUrl:
                description: The application's home page.
                maxLength: 255
                nullable: true
                type: string
              bearerOnly:
                description: Only checks tokens, and never starts a login.
                nullable: true
                type: boolean
              clientAuthenticatorType:
                description: "How it authenticates: `client-secret` (default), `client-secret-jwt`, `client-jwt` or `client-x509`."
                maxLength: 255
                nullable: true
                type: string
              clientId:
                description: "The id that applications use. Default: the entityID in `samlMetadata`, or else `metadata.name`. Immutable."
                maxLength: 255
                minLength: 1
                nullable: true
                type: string
              clientScopes:
                description: >-
                  Client scopes of the realm that belong to this client. Under a grant, their
                  names start with its prefix.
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
              clientSecretRef:
                description: "Your own client secret. Default: a generated one."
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
              consentRequired:
                description: Asks users for their consent.
                nullable: true
                type: boolean
              credentialsSecret:
                description: The Secret that the operator writes for the application.
                nullable: true
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Added to the Secret.
                    nullable: true
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    description: Added to the Secret.
                    nullable: true
                    type: object
                  name:
                    description: "Default: `<metadata.name>-credentials`."
                    maxLength: 253
                    nullable: true
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                  restart:
                    description: >-
                      Workloads of this namespace that are restarted when the Secret's data changes.
                      At most 32.
                    items:
                      properties:
                        kind:
                          description: What it is.
                          enum:
                          - Deployment
                          - StatefulSet
                          - DaemonSet
                          type: string
                        name:
                          description: Its name.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    maxItems: 32
                    nullable: true
                    type: array
                  template:
                    additionalProperties:
                      maxItems: 0
                      maxProperties: 0
                      x-kubernetes-preserve-unknown-fields: true
                    description: "Further keys. In a value, the Secret's own keys are replaced: `${client-id}`, `${client-secret}`, `${issuer-url}`."
                    nullable: true
                    type: object
                type: object
              defaultClientScopes:
                description: "Exactly the scopes that always apply, besides `basic` and `service_account`. Default: the realm's."
                items:
                  type: string
                nullable: true
                type: array
              deletionPolicy:
                description: "What deleting this resource does to the client. Default: `DeleteIfEmpty`, or `Retain` if it was adopted."
                enum:
                - Delete
                - Retain
                - DeleteIfEmpty
                - null
                nullable: true
                type: string
              description:
                description: Shown in the console.
                maxLength: 255
                nullable: true
                type: string
              directAccessGrantsEnabled:
                description: Allows the password grant.
                nullable: true
                type: boolean
              driftPolicy:
                description: "What happens to changes made in Keycloak. Default: `Repair`."
                enum:
                - Repair
                - Report
                - null
                nullable: true
                type: string
              enabled:
                description: "A disabled client gets no tokens. Default: true."
                nullable: true
                type: boolean
              frontchannelLogout:
                description: Logs out through the browser.
                nullable: true
                type: boolean
              fullScopeAllowed:
                description: "Puts all of a user's roles in tokens, not only those in `scopeMappings`. Default: true; false under a grant."
                nullable: true
                type: boolean
              groups:
                description: >-
                  Groups of the realm that belong to this client. Under a grant, their names
                  start with its prefix.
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
              implicitFlowEnabled:
                description: Allows the implicit flow.
                nullable: true
                type: boolean
              name:
                description: Shown to users.
                maxLength: 255
                nullable: true
                type: string
              nodeReRegistrationTimeout:
                description: The seconds for which a node of a clustered application stays registered.
                format: int32
                nullable: true
                type: integer
              optionalClientScopes:
                description: "Exactly the scopes that it may ask for. Default: the realm's."
                items:
                  type: string
                nullable: true
                type: array
              protocol:
                description: "Default: `openid-connect`."
                enum:
                - openid-connect
                - saml
                - null
                nullable: true
                type: string
              protocolMappers:
                description: What goes into its tokens or assertions.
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
              publicClient:
                description: "Has no secret, as an application in a browser. Default: false."
                nullable: true
                type: boolean
              realmRef:
                description: >-
                  The KeycloakRealm. One in another namespace must list this one in
                  `clientGrants`. Immutable once the client is in Keycloak.
                properties:
                  name:
                    description: The KeycloakRealm's `metadata.name`.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                  namespace:
                    description: "Default: this namespace."
                    maxLength: 63
                    nullable: true
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              redirectUris:
                description: Where a login may return to. A trailing `*` is a wildcard.
                items:
                  maxLength: 255
                  type: string
                nullable: true
                type: array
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
              roles:
                description: The client's own roles.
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
              rootUrl:
                description: Put before relative URLs.
                maxLength: 255
                nullable: true
                type: string
              samlMetadata:
                description: >-
                  The XML metadata of a SAML service provider. The other fields win over it. At
                  most 128 KiB.
                maxLength: 131072
                minLength: 1
                nullable: true
                type: string
              scopeMappings:
                description: The roles that its tokens may carry when `fullScopeAllowed` is false.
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
              secretRotation:
                description: Replaces the generated secret on a schedule.
                nullable: true
                properties:
                  overlap:
                    description: >-
                      How long the previous secret still works; at most `period`. With `0s` it stops
                      at once.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: write a time such as 90s, 30m, 1h30m or 90d
                      rule: self.matches('^([0-9]{1,7}[dhms]){1,4}$')
                  period:
                    description: The time between rotations, such as `90d`. From 10s to 3650d.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: write a time such as 90s, 30m, 1h30m or 90d
                      rule: self.matches('^([0-9]{1,7}[dhms]){1,4}$')
                required:
                - overlap
                - period
                type: object
              serviceAccount:
                description: The attributes and groups of its service account.
                nullable: true
                properties:
                  attributes:
                    additionalProperties:
                      maxProperties: 0
                      x-kubernetes-preserve-unknown-fields: true
                    description: Each is one value or a list.
                    nullable: true
                    type: object
                  groups:
                    description: The groups that it is in, by path.
                    items:
                      type: string
                    nullable: true
                    type: array
                type: object
              serviceAccountRef:
                description: >-
                  A ServiceAccount of this namespace. Its token logs in as this client, which
                  then has no secret.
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
              serviceAccountRoles:
                description: The roles that its service account holds.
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
              serviceAccountsEnabled:
                description: "Allows the client credentials grant. Default: true with `serviceAccountRef`."
                nullable: true
                type: boolean
              sharedWith:
                description: The other namespaces whose clients may use this one.
                items:
                  properties:
                    clientScopes:
                      description: The scopes from `clientScopes` that they may use.
                      items:
                        type: string
                      nullable: true
                      type: array
                    namespace:
                      description: >-
                        Its clients may name this one as an audience. It needs a grant of its own in
                        the realm.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    roles:
                      description: The roles of this client that they may hold or map.
                      items:
                        type: string
                      nullable: true
                      type: array
                  required:
                  - namespace
                  type: object
                nullable: true
                type: array
              standardFlowEnabled:
                description: "Allows the authorization code flow. Default: true."
                nullable: true
                type: boolean
              webOrigins:
                description: >-
                  Origins allowed by CORS. `+` stands for those of `redirectUris`, which are also
                  the default.
                items:
                  maxLength: 255
                  type: string
                nullable: true
                type: array
            required:
            - realmRef
            type: object
            x-kubernetes-validations:
            - message: "secretRotation replaces a generated secret: remove it, or clientSecretRef"
              rule: "!(has(self.secretRotation) && has(self.clientSecretRef))"
            - message: >-
                a publicClient has no secret, so no secretRotation, clientSecretRef,
                serviceAccountsEnabled or authorization
              rule: "!(has(self.publicClient) && self.publicClient) || !(has(self.secretRotation) || has(self.clientSecretRef) || has(self.authorization) || has(self.serviceAccountsEnabled) && self.serviceAccountsEnabled)"
            - message: "serviceAccountRoles and authorization need serviceAccountsEnabled: true"
              rule: "!(has(self.serviceAccountRoles) || has(self.authorization)) || (has(self.serviceAccountsEnabled) ? self.serviceAccountsEnabled : has(self.serviceAccountRef))"
            - message: "serviceAccount needs serviceAccountsEnabled: true"
              rule: "!has(self.serviceAccount) || (has(self.serviceAccountsEnabled) ? self.serviceAccountsEnabled : has(self.serviceAccountRef))"
            - message: "with serviceAccountRef a client logs in with that token alone: remove secretRotation, clientSecretRef, publicClient, clientAuthenticatorType and SAML"
              rule: "!has(self.serviceAccountRef) || !(has(self.secretRotation) || has(self.clientSecretRef) || has(self.samlMetadata) || has(self.publicClient) && self.publicClient || has(self.protocol) && self.protocol == 'saml' || has(self.clientAuthenticatorType) && self.clientAuthenticatorType != 'federated-jwt')"
            - message: "samlMetadata is for protocol: saml"
              rule: "!has(self.samlMetadata) || !has(self.protocol) || self.protocol == 'saml'"
            - message: "the entityID in samlMetadata is the clientId, which cannot change: make a new KeycloakClient"
              rule: >-
                has(self.clientId) || has(self.samlMetadata) == has(oldSelf.samlMetadata) &&
                (!has(self.samlMetadata) || self.samlMetadata.find('entityID *= *.[^\x22\x27]*') ==
                oldSelf.samlMetadata.find('entityID *= *.[^\x22\x27]*'))
          status:
            default:
              observedGeneration: -1
            description: What the status of every kind holds.
            nullable: true
            properties:
              audience:
                description: With `serviceAccountRef`, the audience of the token to project.
                nullable: true
                type: string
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
                description: Keycloak's own id of the client.
                nullable: true
                type: string
              lastRotation:
                description: When the secret was last replaced, or rotation was turned on.
                format: date-time
                nullable: true
                type: string
              nextRotation:
                description: When the secret is replaced next.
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
                description: The value of the annotation `k8s.bnerd.com/rotate`, once that rotation is done.
                nullable: true
                type: string
              secretName:
                description: The Secret with the credentials.
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: KeycloakClient
        type: object
        x-kubernetes-validations:
        - message: "spec.clientId cannot change: make a new KeycloakClient"
          rule: "!has(self.spec.clientId) && !has(oldSelf.spec.clientId) || (has(self.spec.clientId) ? self.spec.clientId : has(self.spec.samlMetadata) ? '' : self.metadata.name) == (has(oldSelf.spec.clientId) ? oldSelf.spec.clientId : has(oldSelf.spec.samlMetadata) ? '' : self.metadata.name)"
        - message: "realmRef cannot change once the client is in Keycloak: make a new KeycloakClient"
          rule: >-
            self.spec.realmRef == oldSelf.spec.realmRef || !has(oldSelf.status) ||
            !has(oldSelf.status.id)
    served: true
    storage: true
    subresources:
      status: {}
