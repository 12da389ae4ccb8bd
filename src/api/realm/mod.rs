//! KeycloakRealm.

pub mod administration;
pub mod contents;
pub mod login;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use self::administration::{AdminPermission, RegistrationPolicy, Workflow};
use self::contents::{ClientPolicy, ClientProfile, ClientScope, Group, Localization, Organization, User};
use self::login::{Federation, Flow, IdentityProvider, KeyProvider, RequiredAction};
use super::authorization::Policy;
use super::managed::{DriftPolicy, Removals, Role, RoleSet};
use super::reference::{CredentialsRef, LocalRef, SecretKeyRef};
use super::rule;
use super::scalar::{Document, Span};
use super::status::Summary;
use super::stored::ResourceKind;

pub const MAX_USERS: usize = 100;

/// A realm. What is left out is not managed.
#[skip_serializing_none]
#[derive(CustomResource, Clone, Debug, Default, Deserialize, Serialize, KubeSchema)]
#[kube(group = "k8s.bnerd.com", version = "v1alpha1", kind = "KeycloakRealm", namespaced)]
#[kube(shortname = "kcr", category = "keycloak", status = "RealmStatus")]
#[kube(doc = "A realm, on a KeycloakInstance or on an external Keycloak.")]
#[kube(printcolumn(name = "Phase", type_ = "string", json_path = ".status.phase"))]
#[kube(printcolumn(name = "Reason", type_ = "string", json_path = r#".status.conditions[?(@.type=="Ready")].reason"#))]
#[kube(printcolumn(name = "Issuer", type_ = "string", json_path = ".status.issuerUrl"))]
#[kube(printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"))]
#[kube(validation = rule(
    "(has(self.spec.realmName) ? self.spec.realmName : self.metadata.name) \
     == (has(oldSelf.spec.realmName) ? oldSelf.spec.realmName : self.metadata.name)",
    "spec.realmName cannot change: make a new KeycloakRealm",
))]
#[kube(validation = rule(
    "!has(self.spec.external) || !has(self.spec.external.loginRealm) \
     || self.spec.external.loginRealm in ['master', has(self.spec.realmName) ? self.spec.realmName : self.metadata.name]",
    "an account only has rights in its own realm: external.loginRealm must be master or this realm",
))]
#[kube(validation = rule(
    "!has(self.spec.manage) || self.spec.manage != 'Everything' \
     || (has(self.spec.realmName) ? self.spec.realmName : self.metadata.name) != 'master' \
     && (!has(self.spec.external) || !has(self.spec.external.loginRealm) || self.spec.external.loginRealm == 'master')",
    "manage: Everything would remove the operator's own account, so it is not for the realm that this is in",
))]
#[x_kube(validation = rule("has(self.instanceRef) != has(self.external)", "set exactly one of instanceRef and external"))]
#[x_kube(validation = only_clients_rule())]
#[serde(rename_all = "camelCase")]
pub struct RealmSpec {
    /// The KeycloakInstance that holds the realm.
    pub instance_ref: Option<LocalRef>,
    /// A Keycloak that this operator does not run.
    pub external: Option<External>,
    /// The name in Keycloak. Default: `metadata.name`. Immutable.
    #[schemars(length(min = 1, max = 240))]
    #[x_kube(validation = rule("!self.contains('/') && self != '.' && self != '..'", "Keycloak takes no realm name with a slash, and neither . nor .."))]
    pub realm_name: Option<String>,
    /// How much of the realm this resource manages. Default: `Declared`. With `Everything` it also undoes what no resource declares. With `Clients` it only lets KeycloakClients into a realm that someone else owns, and never writes, creates or deletes the realm.
    pub manage: Option<Manage>,
    /// Takes over a realm that exists in Keycloak and that no other resource owns.
    pub adopt: Option<bool>,
    /// What deleting this resource does to the realm. Default: `DeleteIfEmpty`, or `Retain` if it was adopted.
    pub deletion_policy: Option<RealmDeletion>,
    /// What happens to changes made in Keycloak. Default: `Repair`.
    pub drift_policy: Option<DriftPolicy>,
    /// Says what becomes of dropped objects whose removal would destroy data.
    pub removals: Option<Removals>,
    /// The other namespaces that may add clients.
    pub client_grants: Option<Vec<Grant>>,
    /// Replaces the generated signing keys on a schedule.
    pub key_rotation: Option<KeyRotation>,

    /// Realm settings under Keycloak's own names, such as `displayName`, `accessTokenLifespan` or `smtpServer`.
    pub settings: Option<Document>,
    /// The password of `settings.smtpServer`.
    pub smtp_password_secret_ref: Option<SecretKeyRef>,
    /// Realm roles.
    pub roles: Option<Vec<Role>>,
    /// Roles that every user gets, besides Keycloak's own.
    pub default_roles: Option<RoleSet>,
    /// Top-level groups.
    pub groups: Option<Vec<Group>>,
    /// Groups that new users join, by path: `/staff/support`. Write a slash in a name as `~/`.
    pub default_groups: Option<Vec<String>>,
    /// Sets of mappers and roles that clients share.
    pub client_scopes: Option<Vec<ClientScope>>,
    /// Default scopes of new clients, besides Keycloak's own.
    pub default_default_client_scopes: Option<Vec<String>>,
    /// Optional scopes of new clients, besides Keycloak's own.
    pub default_optional_client_scopes: Option<Vec<String>>,
    /// Other login servers that users may come from.
    pub identity_providers: Option<Vec<IdentityProvider>>,
    /// Top-level flows. Bind one in `settings`, as `browserFlow`, or in a client.
    pub authentication_flows: Option<Vec<Flow>>,
    /// What users can be asked to do at login.
    pub required_actions: Option<Vec<RequiredAction>>,
    /// User directories, such as LDAP.
    pub user_federation: Option<Vec<Federation>>,
    /// Keys for signing and encryption, besides the four that Keycloak makes.
    pub key_providers: Option<Vec<KeyProvider>>,
    /// The user profile, as in the console's JSON editor: `attributes`, `groups`, `unmanagedAttributePolicy`.
    pub user_profile: Option<Document>,
    /// They need `settings.organizationsEnabled`.
    pub organizations: Option<Vec<Organization>>,
    /// What `clientPolicies` can enforce.
    pub client_profiles: Option<Vec<ClientProfile>>,
    /// Which clients get which `clientProfiles`.
    pub client_policies: Option<Vec<ClientPolicy>>,
    /// Texts that replace the theme's.
    pub localizations: Option<Vec<Localization>>,
    /// Conditions for `adminPermissions`, such as being in a group.
    pub admin_policies: Option<Vec<Policy>>,
    /// Fine-grained permissions in the admin console and API. They turn on `settings.adminPermissionsEnabled`.
    pub admin_permissions: Option<Vec<AdminPermission>>,
    /// Client registration policies for requests with no token.
    pub anonymous_registration_policies: Option<Vec<RegistrationPolicy>>,
    /// Client registration policies for requests with a token.
    pub authenticated_registration_policies: Option<Vec<RegistrationPolicy>>,
    /// What Keycloak does to users or clients by itself, such as disabling those who stay away.
    pub workflows: Option<Vec<Workflow>>,
    /// Users for bootstrap and service use. Each costs three requests in a drift check.
    #[schemars(length(max = MAX_USERS))]
    pub users: Option<Vec<User>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum Manage {
    Clients,
    Declared,
    Everything,
}

impl RealmSpec {
    pub fn manages_only_clients(&self) -> bool {
        self.manage == Some(Manage::Clients)
    }

    pub fn manages_everything(&self) -> bool {
        self.manage == Some(Manage::Everything)
    }
}

#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct KeyRotation {
    /// How long each key signs, such as `90d`. From 10s to 3650d. Without it, keys only rotate on request.
    pub period: Option<Span>,
    /// How long the old key still verifies. Default: until all that it signed has expired.
    pub overlap: Option<Span>,
    /// How long a new key is published before it signs. Default: 2h, or half the period if that is less.
    pub publish_ahead: Option<Span>,
    /// Also rotates the RS256 key of a realm with SAML clients or providers, which may pin its certificate.
    pub include_saml: Option<bool>,
}

/// Refuses the fields that would be written to the realm.
fn only_clients_rule() -> kube::core::Rule {
    let fields = "adopt deletionPolicy keyRotation settings smtpPasswordSecretRef roles defaultRoles groups defaultGroups clientScopes \
                  defaultDefaultClientScopes defaultOptionalClientScopes identityProviders authenticationFlows requiredActions \
                  userFederation keyProviders userProfile organizations clientProfiles clientPolicies localizations \
                  adminPolicies adminPermissions anonymousRegistrationPolicies authenticatedRegistrationPolicies workflows users";
    let has_any = Vec::from_iter(fields.split(' ').map(|field| format!("has(self.{field})"))).join(" || ");
    rule(
        &format!("!has(self.manage) || self.manage != 'Clients' || !({has_any})"),
        "manage: Clients writes nothing to the realm: keep only external or instanceRef, realmName, clientGrants and removals",
    )
}

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
pub struct External {
    /// The server's base URL, with its path prefix if it has one.
    #[schemars(length(max = 2048))]
    #[x_kube(validation = rule("self.matches('^https?://[^/?#@ ]+(/[^?# ]*)?$')", "write a URL such as https://sso.example.com/auth, with no user, query or fragment"))]
    pub url: String,
    /// The realm that the account is in. Default: `master`. An account of another realm can only manage that one.
    #[schemars(length(min = 1, max = 240))]
    pub login_realm: Option<String>,
    /// The account: keys `username` and `password`, or `client-id` and `client-secret`.
    pub credentials_secret_ref: CredentialsRef,
    /// The certificates to trust instead of the system's.
    pub ca_secret_ref: Option<CaRef>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct CaRef {
    /// The Secret's name.
    #[schemars(length(max = 253), pattern(r"^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$"))]
    pub name: String,
    /// The key that holds the PEM. Default: `ca.crt`.
    pub key: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum RealmDeletion {
    Delete,
    Retain,
    DeleteIfEmpty,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Grant {
    /// The namespace whose KeycloakClients may use this realm.
    #[schemars(length(max = 63), pattern(r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"))]
    pub namespace: String,
    /// What its new clientIds, groups and client scopes start with. Default: the namespace and a dash. `""` allows any clientId.
    pub client_id_prefix: Option<String>,
    /// The roles that its clients may hold or map, besides those of the namespace's own clients.
    pub allow_roles: Option<RoleSet>,
    /// Types of mapper that it may use with any settings, such as `oidc-hardcoded-claim-mapper`.
    pub allow_mappers: Option<Vec<String>>,
    /// Claims and SAML attributes that its mappers may fill although other applications trust them, such as `roles`.
    pub allow_claims: Option<Vec<String>>,
    /// Client scopes that it may use, besides Keycloak's own and those that the realm gives to every client.
    pub allow_client_scopes: Option<Vec<String>>,
    /// The groups that its service accounts may join, by path.
    pub allow_groups: Option<Vec<String>>,
    /// The attributes that its service accounts and groups may have.
    pub allow_attributes: Option<Vec<String>>,
    /// The attributes that its clients and client scopes may have, besides those that are known to be harmless.
    pub allow_client_attributes: Option<Vec<String>>,
    /// The flows that its clients may use in place of the realm's, by alias.
    pub allow_flows: Option<Vec<String>>,
    /// The session notes that its mappers may read, besides those that are known to be harmless.
    pub allow_session_notes: Option<Vec<String>>,
    /// Allows `fullScopeAllowed`, with which a token carries every role of its user, an admin's too.
    pub allow_full_scope: Option<bool>,
    /// Allows `adopt` of a client that is not the namespace's own, if that holds no more than this grant allows.
    pub allow_adopt: Option<bool>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RealmStatus {
    #[serde(flatten)]
    pub summary: Summary,
    /// Keycloak's own id of the realm.
    pub id: Option<String>,
    /// The `iss` of the realm's tokens.
    pub issuer_url: Option<String>,
    /// When another key is to sign.
    pub next_key_rotation: Option<Time>,
    /// The last value of the annotation `k8s.bnerd.com/rotate` for which new keys were made.
    pub rotated_for: Option<String>,
}

impl ResourceKind for KeycloakRealm {
    type Spec = RealmSpec;
    type Status = RealmStatus;

    fn summary(status: &RealmStatus) -> &Summary {
        &status.summary
    }

    fn summary_mut(status: &mut RealmStatus) -> &mut Summary {
        &mut status.summary
    }
}
