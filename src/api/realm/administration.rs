//! Who may administer a realm, who may register clients in it, and what it does by itself.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::api::managed::ListMap;
use crate::api::scalar::{Document, Scalar};

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AdminPermission {
    /// Unique among admin policies and admin permissions.
    #[schemars(length(min = 1, max = 255))]
    pub name: String,
    /// Its former name. It is renamed in place.
    #[schemars(length(min = 1, max = 255))]
    pub renamed_from: Option<String>,
    /// Shown in the console.
    #[schemars(length(max = 255))]
    pub description: Option<String>,
    /// What it is about.
    pub resource_type: ResourceType,
    /// Usernames, paths of groups, clientIds, roles (`name`, or `clientId/name`) or aliases. Default: all of that type.
    #[schemars(length(min = 1))]
    pub resources: Option<Vec<String>>,
    /// What it allows, such as `view`, `manage` or `manage-members`.
    #[schemars(length(min = 1))]
    pub scopes: Vec<String>,
    /// Names from `adminPolicies`. It allows those who meet all of them.
    pub policies: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema)]
pub enum ResourceType {
    Users,
    Groups,
    Clients,
    Roles,
    Organizations,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RegistrationPolicy {
    /// Unique in its list. Naming one of Keycloak's own, such as `Trusted Hosts`, changes it.
    #[schemars(length(min = 1, max = 255))]
    pub name: String,
    /// Its former name. It is renamed in place.
    #[schemars(length(min = 1, max = 255))]
    pub renamed_from: Option<String>,
    /// Its type, such as `trusted-hosts` or `max-clients`.
    pub provider_id: String,
    /// Each is one value or a list.
    pub config: Option<ListMap>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Workflow {
    /// Unique in the realm.
    #[schemars(length(min = 1, max = 255))]
    pub name: String,
    /// Its former name. It is renamed in place.
    #[schemars(length(min = 1, max = 255))]
    pub renamed_from: Option<String>,
    /// Default: true.
    pub enabled: Option<bool>,
    /// The events that start it, such as `user-created`.
    pub on: Option<String>,
    /// The same as `on`. kubectl reads that key as this one unless it is in quotes.
    #[serde(rename = "true")]
    pub on_without_quotes: Option<String>,
    /// For whom it starts, such as `has-role(guest)`.
    pub r#if: Option<String>,
    /// Starts it by the clock: `after` and `batch-size`.
    pub schedule: Option<Document>,
    /// What an event does to a run in progress: `cancel-in-progress` and `restart-in-progress`.
    pub concurrency: Option<Document>,
    /// In order.
    #[schemars(length(min = 1))]
    pub steps: Vec<WorkflowStep>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct WorkflowStep {
    /// Such as `notify-user` or `disable-user`.
    pub uses: String,
    /// The wait before it, such as `30d`.
    pub after: Option<Scalar>,
    /// The step's settings. Each is one value or a list.
    pub with: Option<ListMap>,
}
