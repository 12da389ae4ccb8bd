//! How users log in to a realm.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::api::managed::{ListMap, TextMap, fits_in_url};
use crate::api::reference::SecretKeyRef;
use crate::api::scalar::Document;

pub type SecretConfig = BTreeMap<String, SecretKeyRef>;

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct IdentityProvider {
    /// Identifies it, and is part of its redirect URI.
    #[schemars(length(min = 1, max = 255), extend("x-kubernetes-validations" = [fits_in_url()]))]
    pub alias: String,
    /// Refused: Keycloak cannot change an alias and keep the accounts that are linked to it.
    #[schemars(length(min = 1, max = 255))]
    pub renamed_from: Option<String>,
    /// Its type, such as `oidc`, `saml` or `github`.
    pub provider_id: String,
    /// Shown on the login page.
    pub display_name: Option<String>,
    /// Default: true.
    pub enabled: Option<bool>,
    /// Takes its email addresses as confirmed.
    pub trust_email: Option<bool>,
    /// Keeps its tokens.
    pub store_token: Option<bool>,
    /// Lets new users read the tokens kept.
    pub add_read_token_role_on_create: Option<bool>,
    /// Only links accounts, and logs nobody in.
    pub link_only: Option<bool>,
    /// Keeps it off the login page.
    pub hide_on_login: Option<bool>,
    /// The flow for a user's first login.
    pub first_broker_login_flow_alias: Option<String>,
    /// The flow after every login.
    pub post_broker_login_flow_alias: Option<String>,
    /// The address of its OpenID discovery document or its SAML metadata, from which `config` is filled in.
    #[schemars(length(max = 2048), pattern(r"^https?://"))]
    pub metadata_url: Option<String>,
    /// That document itself, in place of `metadataUrl`. At most 128 KiB.
    #[schemars(length(min = 1, max = 131_072))]
    pub metadata: Option<String>,
    /// Such as `clientId`, `authorizationUrl` and `tokenUrl`.
    pub config: Option<TextMap>,
    /// Entries of `config` that come from Secrets, such as `clientSecret`.
    pub secret_config: Option<SecretConfig>,
    /// What is taken over from its tokens.
    pub mappers: Option<Vec<ProviderMapper>>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProviderMapper {
    /// Unique in this provider.
    #[schemars(length(min = 1, max = 255))]
    pub name: String,
    /// Its former name. It is renamed in place.
    #[schemars(length(min = 1, max = 255))]
    pub renamed_from: Option<String>,
    /// Its type, such as `oidc-user-attribute-idp-mapper`.
    pub identity_provider_mapper: String,
    /// The mapper's settings, such as `syncMode`.
    pub config: Option<TextMap>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Flow {
    /// Unique among the realm's flows and sub-flows.
    #[schemars(length(min = 1, max = 240), extend("x-kubernetes-validations" = [fits_in_url()]))]
    pub alias: String,
    /// Its former alias. It is renamed in place, and stays bound.
    #[schemars(length(min = 1, max = 255))]
    pub renamed_from: Option<String>,
    /// Shown in the console.
    #[schemars(length(max = 255))]
    pub description: Option<String>,
    /// `basic-flow` (default), or `client-flow` to authenticate clients.
    pub provider_id: Option<String>,
    /// The steps, in order.
    #[schemars(length(min = 1))]
    pub executions: Vec<Execution>,
}

/// One authenticator, or with `subFlow` and `executions` a sub-flow.
#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
pub struct Execution {
    /// Such as `auth-cookie`. On a sub-flow, the form that it shows, such as `registration-page-form`.
    pub authenticator: Option<String>,
    /// How the step counts.
    pub requirement: Requirement,
    /// The authenticator's settings.
    pub config: Option<TextMap>,
    /// Entries of `config` that come from Secrets, such as `secret.key`.
    pub secret_config: Option<SecretConfig>,
    /// The name of `config`. Default: one made from the flow's alias.
    pub config_alias: Option<String>,
    /// The alias of the sub-flow.
    pub sub_flow: Option<String>,
    /// The description of the sub-flow.
    pub description: Option<String>,
    /// The steps of the sub-flow, with these same fields.
    #[schemars(with = "Option<Vec<Document>>")]
    pub executions: Option<Vec<Execution>>,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Requirement {
    Required,
    Alternative,
    Conditional,
    Disabled,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RequiredAction {
    /// Such as `CONFIGURE_TOTP`.
    #[schemars(length(min = 1, max = 255))]
    pub alias: String,
    /// Shown in the console.
    pub name: Option<String>,
    /// Whether users can be asked for it.
    pub enabled: Option<bool>,
    /// Asks every new user for it.
    pub default_action: Option<bool>,
    /// The lowest comes first.
    pub priority: Option<i32>,
    /// The action's settings.
    pub config: Option<TextMap>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Federation {
    /// Unique in the realm.
    #[schemars(length(min = 1, max = 255))]
    pub name: String,
    /// Its former name. It is renamed in place, and keeps its imported users.
    #[schemars(length(min = 1, max = 255))]
    pub renamed_from: Option<String>,
    /// Its type, such as `ldap` or `kerberos`.
    pub provider_id: String,
    /// Such as `connectionUrl`, `usersDn` and `editMode`. Each is one value or a list.
    pub config: Option<ListMap>,
    /// Entries of `config` that come from Secrets, such as `bindCredential`.
    pub secret_config: Option<SecretConfig>,
    /// Added to those that Keycloak makes. Naming one of those changes it.
    pub mappers: Option<Vec<FederationMapper>>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FederationMapper {
    /// Unique in this directory.
    #[schemars(length(min = 1, max = 255))]
    pub name: String,
    /// Its former name. It is renamed in place.
    #[schemars(length(min = 1, max = 255))]
    pub renamed_from: Option<String>,
    /// Its type, such as `group-ldap-mapper`.
    pub provider_id: String,
    /// Each is one value or a list.
    pub config: Option<ListMap>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct KeyProvider {
    /// Unique in the realm.
    #[schemars(length(min = 1, max = 255))]
    pub name: String,
    /// Its former name. It is renamed in place, and keeps its key.
    #[schemars(length(min = 1, max = 255))]
    pub renamed_from: Option<String>,
    /// Its type, such as `rsa-generated`, `ecdsa-generated` or `rsa`.
    pub provider_id: String,
    /// Such as `priority`, `active` and `algorithm`. The size or curve of a generated key cannot change.
    pub config: Option<ListMap>,
    /// Entries of `config` that come from Secrets, such as `privateKey`.
    pub secret_config: Option<SecretConfig>,
}
