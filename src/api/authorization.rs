//! A client's authorization services.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::managed::ListMap;
use super::scalar::Document;

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Authorization {
    /// What happens to a request that no permission covers.
    pub policy_enforcement_mode: Option<Enforcement>,
    /// How the permissions of one resource combine.
    pub decision_strategy: Option<DecisionStrategy>,
    /// Lets the client manage resources through the protection API.
    pub allow_remote_resource_management: Option<bool>,
    /// What can be done with resources.
    pub scopes: Option<Vec<AuthorizationScope>>,
    /// What is protected.
    pub resources: Option<Vec<Resource>>,
    /// Conditions, such as having a role.
    pub policies: Option<Vec<Policy>>,
    /// Tie policies to resources (type `resource`) or to scopes (type `scope`).
    pub permissions: Option<Vec<Policy>>,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Enforcement {
    Enforcing,
    Permissive,
    Disabled,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum DecisionStrategy {
    Unanimous,
    Affirmative,
    Consensus,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Logic {
    Positive,
    Negative,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AuthorizationScope {
    /// Such as `read`.
    #[schemars(length(min = 1, max = 255))]
    pub name: String,
    /// Its former name. It is renamed in place.
    #[schemars(length(min = 1, max = 255))]
    pub renamed_from: Option<String>,
    /// Shown to users.
    pub display_name: Option<String>,
    /// Shown to users.
    pub icon_uri: Option<String>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Resource {
    /// Unique in this client.
    #[schemars(length(min = 1, max = 255))]
    pub name: String,
    /// Its former name. It is renamed in place.
    #[schemars(length(min = 1, max = 255))]
    pub renamed_from: Option<String>,
    /// Shown to users.
    pub display_name: Option<String>,
    /// Groups resources, so that one permission covers them all.
    pub r#type: Option<String>,
    /// The paths that it stands for.
    pub uris: Option<Vec<String>>,
    /// Names from `scopes`.
    pub scopes: Option<Vec<String>>,
    /// Lets its owner share it.
    pub owner_managed_access: Option<bool>,
    /// Each is one value or a list.
    pub attributes: Option<ListMap>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Policy {
    /// Unique among policies and permissions.
    #[schemars(length(min = 1, max = 255))]
    pub name: String,
    /// Its former name. It is renamed in place.
    #[schemars(length(min = 1, max = 255))]
    pub renamed_from: Option<String>,
    /// Shown in the console.
    pub description: Option<String>,
    /// Such as `role`, `group`, `client`, `time` or `aggregate`; for a permission, `resource` or `scope`.
    pub r#type: String,
    /// `NEGATIVE` inverts the result.
    pub logic: Option<Logic>,
    /// How the policies in `applyPolicies` combine.
    pub decision_strategy: Option<DecisionStrategy>,
    /// As in Keycloak's export, with lists as lists: `roles: [{id: clerk}]`, `applyPolicies: [clerks]`.
    pub config: Option<Document>,
}
