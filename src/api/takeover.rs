//! Taking over a Keycloak that runs already.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::is_default;

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TakeOver {
    /// The kind of the workload.
    pub kind: WorkloadKind,
    /// Its name, in the instance's namespace.
    #[schemars(length(max = 253), pattern(r"^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$"))]
    pub name: String,
    /// Stop the instance's pods, and give the workload its replicas and its Service back. It works until the first upgrade.
    #[serde(default, skip_serializing_if = "is_default")]
    pub hand_back: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema, strum::Display)]
pub enum WorkloadKind {
    StatefulSet,
    Deployment,
}
