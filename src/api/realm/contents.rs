//! Who and what a realm holds.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::api::managed::{ListMap, Mapper, Protocol, RoleSet, TextMap, fits_in_url};
use crate::api::reference::SecretKeyRef;
use crate::api::scalar::Document;

// A CRD's schema cannot refer to itself, so below the top level it is serde that refuses a typo.
#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
pub struct Group {
    /// Unique among its siblings.
    #[schemars(length(min = 1, max = 255))]
    pub name: String,
    /// Its former name, or its former path to move it: `/staff/support`. It keeps its members.
    #[schemars(length(min = 1, max = 4096))]
    pub renamed_from: Option<String>,
    /// Shown in the console.
    #[schemars(length(max = 255))]
    pub description: Option<String>,
    /// Each is one value or a list.
    pub attributes: Option<ListMap>,
    /// The roles that its members hold.
    pub roles: Option<RoleSet>,
    /// Groups inside this one, with these same fields.
    #[schemars(with = "Option<Vec<Document>>")]
    pub sub_groups: Option<Vec<Group>>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClientScope {
    /// What clients ask for. Naming one of Keycloak's own scopes adds to it.
    #[schemars(length(min = 1, max = 255), pattern(r"^\S+$"))]
    pub name: String,
    /// Its former name. It is renamed in place, and clients keep it.
    #[schemars(length(min = 1, max = 255))]
    pub renamed_from: Option<String>,
    /// Shown in the console.
    #[schemars(length(max = 255))]
    pub description: Option<String>,
    /// Default: `openid-connect`.
    pub protocol: Option<Protocol>,
    /// Such as `include.in.token.scope` or `consent.screen.text`.
    pub attributes: Option<TextMap>,
    /// What it puts into tokens or assertions.
    pub protocol_mappers: Option<Vec<Mapper>>,
    /// The roles that it lets into tokens.
    pub scope_mappings: Option<RoleSet>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct User {
    /// Keycloak keeps it in lower case.
    #[schemars(length(min = 1, max = 255))]
    pub username: String,
    /// Their former username. It needs `settings.editUsernameAllowed`.
    #[schemars(length(min = 1, max = 255))]
    pub renamed_from: Option<String>,
    /// Takes over an account of this name that someone else made. Its password then opens all that is declared here.
    pub adopt: Option<bool>,
    /// Keycloak keeps it in lower case.
    pub email: Option<String>,
    /// Whether the address counts as confirmed.
    pub email_verified: Option<bool>,
    /// The given name.
    pub first_name: Option<String>,
    /// The family name.
    pub last_name: Option<String>,
    /// Default: true.
    pub enabled: Option<bool>,
    /// Each is one value or a list, and must be allowed by `userProfile`.
    pub attributes: Option<ListMap>,
    /// The roles that the user holds.
    pub roles: Option<RoleSet>,
    /// The groups that the user is in, by path.
    pub groups: Option<Vec<String>>,
    /// Set when the user is created, and never again.
    pub initial_password_secret_ref: Option<SecretKeyRef>,
    /// Makes the user choose another password at the first login.
    pub temporary_password: Option<bool>,
    /// What dropping the user from this list does. Default: `Disable`.
    pub removal_policy: Option<UserRemoval>,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema)]
pub enum UserRemoval {
    Disable,
    Delete,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Organization {
    /// Identifies it, in tokens too.
    #[schemars(length(min = 1, max = 255))]
    pub alias: String,
    /// Refused: Keycloak cannot change the alias of an organization.
    #[schemars(length(min = 1, max = 255))]
    pub renamed_from: Option<String>,
    /// Shown to users.
    #[schemars(length(min = 1, max = 255))]
    pub name: String,
    /// Shown in the console.
    pub description: Option<String>,
    /// Default: true.
    pub enabled: Option<bool>,
    /// Where users go after they accept an invitation.
    pub redirect_url: Option<String>,
    /// The email domains of its members.
    pub domains: Option<Vec<Domain>>,
    /// Each is one value or a list.
    pub attributes: Option<ListMap>,
    /// Its identity providers, by alias.
    pub identity_providers: Option<Vec<String>>,
    /// Its own groups. They need Keycloak 26.6, and their roles 26.7. They can be renamed, and not moved.
    pub groups: Option<Vec<Group>>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Domain {
    /// Such as `example.com`.
    pub name: String,
    /// Whether its ownership is confirmed.
    pub verified: Option<bool>,
    /// The one of `identityProviders` at which its users log in. It needs Keycloak 26.8.
    pub identity_provider_alias: Option<String>,
    /// Sends them there unasked. It needs Keycloak 26.8.
    pub auto_redirect: Option<bool>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClientProfile {
    /// What policies refer to.
    #[schemars(length(min = 1, max = 255))]
    pub name: String,
    /// Its former name. It is renamed in place.
    #[schemars(length(min = 1, max = 255))]
    pub renamed_from: Option<String>,
    /// Shown in the console.
    pub description: Option<String>,
    /// Each has `executor` and `configuration`, as in the console's JSON editor.
    pub executors: Option<Vec<Document>>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClientPolicy {
    /// Unique in the realm.
    #[schemars(length(min = 1, max = 255))]
    pub name: String,
    /// Its former name. It is renamed in place.
    #[schemars(length(min = 1, max = 255))]
    pub renamed_from: Option<String>,
    /// Shown in the console.
    pub description: Option<String>,
    /// Default: true.
    pub enabled: Option<bool>,
    /// Each has `condition` and `configuration`, as in the console's JSON editor.
    pub conditions: Option<Vec<Document>>,
    /// The profiles that apply, by name.
    pub profiles: Option<Vec<String>>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Localization {
    /// Such as `de` or `pt-BR`.
    #[schemars(length(min = 1, max = 255), extend("x-kubernetes-validations" = [fits_in_url()]))]
    pub locale: String,
    /// Texts by message key.
    pub texts: TextMap,
}
