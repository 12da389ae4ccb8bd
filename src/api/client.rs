//! KeycloakClient.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::authorization::Authorization;
use super::managed::{DriftPolicy, ListMap, Mapper, Protocol, Removals, Role, RoleSet, TextMap};
use super::realm::contents::{ClientScope, Group};
use super::reference::{LocalRef, SecretKeyRef};
use super::rule;
use super::scalar::{Joined, Span};
use super::status::Summary;
use super::stored::ResourceKind;

/// A client of a realm. A field that is left out is not managed.
#[skip_serializing_none]
#[derive(CustomResource, Clone, Debug, Default, Deserialize, Serialize, KubeSchema)]
#[kube(group = "k8s.bnerd.com", version = "v1alpha1", kind = "KeycloakClient", namespaced)]
#[kube(shortname = "kcc", category = "keycloak", status = "ClientStatus")]
#[kube(doc = "An OpenID Connect or SAML client, and the Secret with its credentials.")]
#[kube(printcolumn(name = "Realm", type_ = "string", json_path = ".spec.realmRef.name"))]
#[kube(printcolumn(name = "Phase", type_ = "string", json_path = ".status.phase"))]
#[kube(printcolumn(name = "Reason", type_ = "string", json_path = r#".status.conditions[?(@.type=="Ready")].reason"#))]
#[kube(printcolumn(name = "Secret", type_ = "string", json_path = ".status.secretName"))]
#[kube(printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"))]
#[kube(validation = rule(
    "!has(self.spec.clientId) && !has(oldSelf.spec.clientId) \
     || (has(self.spec.clientId) ? self.spec.clientId : has(self.spec.samlMetadata) ? '' : self.metadata.name) \
     == (has(oldSelf.spec.clientId) ? oldSelf.spec.clientId : has(oldSelf.spec.samlMetadata) ? '' : self.metadata.name)",
    "spec.clientId cannot change: make a new KeycloakClient",
))]
#[kube(validation = rule(
    "self.spec.realmRef == oldSelf.spec.realmRef || !has(oldSelf.status) || !has(oldSelf.status.id)",
    "realmRef cannot change once the client is in Keycloak: make a new KeycloakClient",
))]
#[x_kube(validation = rule("!(has(self.secretRotation) && has(self.clientSecretRef))", "secretRotation replaces a generated secret: remove it, or clientSecretRef"))]
#[x_kube(validation = rule("!(has(self.publicClient) && self.publicClient) || !(has(self.secretRotation) || has(self.clientSecretRef) || has(self.authorization) || has(self.serviceAccountsEnabled) && self.serviceAccountsEnabled)", "a publicClient has no secret, so no secretRotation, clientSecretRef, serviceAccountsEnabled or authorization"))]
#[x_kube(validation = rule("!(has(self.serviceAccountRoles) || has(self.authorization)) || (has(self.serviceAccountsEnabled) ? self.serviceAccountsEnabled : has(self.serviceAccountRef))", "serviceAccountRoles and authorization need serviceAccountsEnabled: true"))]
#[x_kube(validation = rule("!has(self.serviceAccount) || (has(self.serviceAccountsEnabled) ? self.serviceAccountsEnabled : has(self.serviceAccountRef))", "serviceAccount needs serviceAccountsEnabled: true"))]
#[x_kube(validation = rule("!has(self.serviceAccountRef) || !(has(self.secretRotation) || has(self.clientSecretRef) || has(self.samlMetadata) || has(self.publicClient) && self.publicClient || has(self.protocol) && self.protocol == 'saml' || has(self.clientAuthenticatorType) && self.clientAuthenticatorType != 'federated-jwt')", "with serviceAccountRef a client logs in with that token alone: remove secretRotation, clientSecretRef, publicClient, clientAuthenticatorType and SAML"))]
#[x_kube(validation = rule("!has(self.samlMetadata) || !has(self.protocol) || self.protocol == 'saml'", "samlMetadata is for protocol: saml"))]
#[x_kube(validation = rule(r"has(self.clientId) || has(self.samlMetadata) == has(oldSelf.samlMetadata) && (!has(self.samlMetadata) || self.samlMetadata.find('entityID *= *.[^\x22\x27]*') == oldSelf.samlMetadata.find('entityID *= *.[^\x22\x27]*'))", "the entityID in samlMetadata is the clientId, which cannot change: make a new KeycloakClient"))]
#[serde(rename_all = "camelCase")]
pub struct ClientSpec {
    /// The KeycloakRealm. One in another namespace must list this one in `clientGrants`. Immutable once the client is in Keycloak.
    pub realm_ref: RealmRef,
    /// The id that applications use. Default: the entityID in `samlMetadata`, or else `metadata.name`. Immutable.
    #[schemars(length(min = 1, max = 255))]
    pub client_id: Option<String>,
    /// Takes over a client that exists in Keycloak and that no other resource owns.
    pub adopt: Option<bool>,
    /// What deleting this resource does to the client. Default: `DeleteIfEmpty`, or `Retain` if it was adopted.
    pub deletion_policy: Option<ClientDeletion>,
    /// What happens to changes made in Keycloak. Default: `Repair`.
    pub drift_policy: Option<DriftPolicy>,
    /// Says what becomes of dropped objects whose removal would destroy data.
    pub removals: Option<Removals>,
    /// Your own client secret. Default: a generated one.
    pub client_secret_ref: Option<SecretKeyRef>,
    /// The Secret that the operator writes for the application.
    pub credentials_secret: Option<CredentialsSecret>,
    /// Replaces the generated secret on a schedule.
    pub secret_rotation: Option<Rotation>,
    /// A ServiceAccount of this namespace. Its token logs in as this client, which then has no secret.
    pub service_account_ref: Option<LocalRef>,
    /// The XML metadata of a SAML service provider. The other fields win over it. At most 128 KiB.
    #[schemars(length(min = 1, max = 131_072))]
    pub saml_metadata: Option<String>,
    /// The other namespaces whose clients may use this one.
    pub shared_with: Option<Vec<Share>>,

    /// Shown to users.
    #[schemars(length(max = 255))]
    pub name: Option<String>,
    /// Shown in the console.
    #[schemars(length(max = 255))]
    pub description: Option<String>,
    /// A disabled client gets no tokens. Default: true.
    pub enabled: Option<bool>,
    /// Default: `openid-connect`.
    pub protocol: Option<Protocol>,
    /// Has no secret, as an application in a browser. Default: false.
    pub public_client: Option<bool>,
    /// Only checks tokens, and never starts a login.
    pub bearer_only: Option<bool>,
    /// How it authenticates: `client-secret` (default), `client-secret-jwt`, `client-jwt` or `client-x509`.
    #[schemars(length(max = 255))]
    pub client_authenticator_type: Option<String>,
    /// Allows the authorization code flow. Default: true.
    pub standard_flow_enabled: Option<bool>,
    /// Allows the implicit flow.
    pub implicit_flow_enabled: Option<bool>,
    /// Allows the password grant.
    pub direct_access_grants_enabled: Option<bool>,
    /// Allows the client credentials grant. Default: true with `serviceAccountRef`.
    pub service_accounts_enabled: Option<bool>,
    /// Asks users for their consent.
    pub consent_required: Option<bool>,
    /// Logs out through the browser.
    pub frontchannel_logout: Option<bool>,
    /// Puts all of a user's roles in tokens, not only those in `scopeMappings`. Default: true; false under a grant.
    pub full_scope_allowed: Option<bool>,
    /// Lists it in the account console even with no session.
    pub always_display_in_console: Option<bool>,
    /// Put before relative URLs.
    #[schemars(length(max = 255))]
    pub root_url: Option<String>,
    /// The application's home page.
    #[schemars(length(max = 255))]
    pub base_url: Option<String>,
    /// Where Keycloak sends logout and revocation requests.
    #[schemars(length(max = 255))]
    pub admin_url: Option<String>,
    /// Where a login may return to. A trailing `*` is a wildcard.
    #[schemars(inner(length(max = 255)))]
    pub redirect_uris: Option<Vec<String>>,
    /// Origins allowed by CORS. `+` stands for those of `redirectUris`, which are also the default.
    #[schemars(inner(length(max = 255)))]
    pub web_origins: Option<Vec<String>>,
    /// Further settings, such as `pkce.code.challenge.method` or `saml.client.signature`. A list is joined with `##`.
    pub attributes: Option<BTreeMap<String, Joined>>,
    /// The seconds for which a node of a clustered application stays registered.
    pub node_re_registration_timeout: Option<i32>,
    /// Flows that replace the realm's, by alias.
    pub authentication_flow_binding_overrides: Option<FlowOverrides>,
    /// What goes into its tokens or assertions.
    pub protocol_mappers: Option<Vec<Mapper>>,
    /// Exactly the scopes that always apply, besides `basic` and `service_account`. Default: the realm's.
    pub default_client_scopes: Option<Vec<String>>,
    /// Exactly the scopes that it may ask for. Default: the realm's.
    pub optional_client_scopes: Option<Vec<String>>,
    /// The client's own roles.
    pub roles: Option<Vec<Role>>,
    /// The roles that its service account holds.
    pub service_account_roles: Option<RoleSet>,
    /// The attributes and groups of its service account.
    pub service_account: Option<ServiceAccount>,
    /// The roles that its tokens may carry when `fullScopeAllowed` is false.
    pub scope_mappings: Option<RoleSet>,
    /// Turns on authorization services.
    pub authorization: Option<Authorization>,
    /// Client scopes of the realm that belong to this client. Under a grant, their names start with its prefix.
    pub client_scopes: Option<Vec<ClientScope>>,
    /// Groups of the realm that belong to this client. Under a grant, their names start with its prefix.
    pub groups: Option<Vec<Group>>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Share {
    /// Its clients may name this one as an audience. It needs a grant of its own in the realm.
    #[schemars(length(max = 63), pattern(r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"))]
    pub namespace: String,
    /// The roles of this client that they may hold or map.
    pub roles: Option<Vec<String>>,
    /// The scopes from `clientScopes` that they may use.
    pub client_scopes: Option<Vec<String>>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
pub struct RealmRef {
    /// The KeycloakRealm's `metadata.name`.
    #[schemars(length(max = 253), pattern(r"^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$"))]
    pub name: String,
    /// Default: this namespace.
    #[schemars(length(max = 63), pattern(r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"))]
    pub namespace: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum ClientDeletion {
    Delete,
    Retain,
    DeleteIfEmpty,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct ServiceAccount {
    /// Each is one value or a list.
    pub attributes: Option<ListMap>,
    /// The groups that it is in, by path.
    pub groups: Option<Vec<String>>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct FlowOverrides {
    /// For logins in a browser.
    pub browser: Option<String>,
    /// For the password grant.
    pub direct_grant: Option<String>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
pub struct CredentialsSecret {
    /// Default: `<metadata.name>-credentials`.
    #[schemars(length(max = 253), pattern(r"^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$"))]
    pub name: Option<String>,
    /// Added to the Secret.
    pub labels: Option<BTreeMap<String, String>>,
    /// Added to the Secret.
    pub annotations: Option<BTreeMap<String, String>>,
    /// Further keys. In a value, the Secret's own keys are replaced: `${client-id}`, `${client-secret}`, `${issuer-url}`.
    pub template: Option<TextMap>,
    /// Workloads of this namespace that are restarted when the Secret's data changes. At most 32.
    #[schemars(length(max = 32))]
    pub restart: Option<Vec<WorkloadRef>>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct WorkloadRef {
    /// What it is.
    pub kind: WorkloadKind,
    /// Its name.
    #[schemars(length(max = 253), pattern(r"^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$"))]
    pub name: String,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema, strum::Display)]
pub enum WorkloadKind {
    Deployment,
    StatefulSet,
    DaemonSet,
}

#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Rotation {
    /// The time between rotations, such as `90d`. From 10s to 3650d.
    pub period: Span,
    /// How long the previous secret still works; at most `period`. With `0s` it stops at once.
    pub overlap: Span,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClientStatus {
    #[serde(flatten)]
    pub summary: Summary,
    /// Keycloak's own id of the client.
    pub id: Option<String>,
    /// The Secret with the credentials.
    pub secret_name: Option<String>,
    /// When the secret was last replaced, or rotation was turned on.
    pub last_rotation: Option<Time>,
    /// When the secret is replaced next.
    pub next_rotation: Option<Time>,
    /// The value of the annotation `k8s.bnerd.com/rotate`, once that rotation is done.
    pub rotated_for: Option<String>,
    /// With `serviceAccountRef`, the audience of the token to project.
    pub audience: Option<String>,
}

impl ResourceKind for KeycloakClient {
    type Spec = ClientSpec;
    type Status = ClientStatus;

    fn summary(status: &ClientStatus) -> &Summary {
        &status.summary
    }

    fn summary_mut(status: &mut ClientStatus) -> &mut Summary {
        &mut status.summary
    }
}
