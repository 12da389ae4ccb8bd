//! What realms and clients have in common.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::scalar::{Scalar, Scalars};

pub type Config = BTreeMap<String, Scalar>;
pub type ListConfig = BTreeMap<String, Scalars>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum DriftPolicy {
    #[default]
    Repair,
    Report,
}

/// A set of roles, by name.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
pub struct RoleSet {
    /// Roles of the realm.
    pub realm: Option<Vec<String>>,
    /// Roles of clients, under each client's clientId.
    pub client: Option<BTreeMap<String, Vec<String>>>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Role {
    /// The role's name, as it appears in tokens.
    #[schemars(length(min = 1, max = 255))]
    pub name: String,
    /// Shown in the console.
    #[schemars(length(max = 255))]
    pub description: Option<String>,
    /// Each is one value or a list.
    pub attributes: Option<ListConfig>,
    /// The roles that come with this one.
    pub composites: Option<RoleSet>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Protocol {
    OpenidConnect,
    Saml,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Mapper {
    /// Unique among its neighbours.
    #[schemars(length(min = 1, max = 255))]
    pub name: String,
    /// The type of mapper, such as `oidc-group-membership-mapper`.
    #[schemars(length(min = 1, max = 255))]
    pub protocol_mapper: String,
    /// Default: that of the client or scope.
    pub protocol: Option<Protocol>,
    /// The mapper's settings, such as `claim.name`.
    pub config: Option<Config>,
}
