//! What realms and clients have in common.

use std::collections::BTreeMap;

use kube::core::Rule;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::scalar::{Scalar, Scalars};

pub type TextMap = BTreeMap<String, Scalar>;
pub type ListMap = BTreeMap<String, Scalars>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum DriftPolicy {
    #[default]
    Repair,
    Report,
}

/// What happens when the spec drops something whose removal destroys data, such as a group with members.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Removals {
    /// With false, such removals go ahead unasked. Default: true. A realm's setting covers its clients too.
    pub require_confirmation: Option<bool>,
    /// The removals that may go ahead, as the status names them: `group staff`, `role admin`.
    pub confirmed: Option<Vec<String>>,
    /// The dropped objects that stay in Keycloak and are no longer managed, named in the same way.
    pub released: Option<Vec<String>>,
}

impl Removals {
    pub fn confirms(&self, label: &str) -> bool {
        self.require_confirmation == Some(false) || self.confirmed.iter().flatten().any(|it| it.trim() == label)
    }
}

/// Refuses `.` and `..` as a name that the admin API puts in a URL.
pub(super) fn fits_in_url() -> Rule {
    super::rule("self != '.' && self != '..'", "a URL cannot name . or .., so this could never be changed or removed")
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
#[serde(rename_all = "camelCase")]
pub struct Role {
    /// The role's name, as it appears in tokens.
    #[schemars(length(min = 1, max = 255))]
    pub name: String,
    /// Its former name. It is renamed in place, and whoever holds it keeps it.
    #[schemars(length(min = 1, max = 255))]
    pub renamed_from: Option<String>,
    /// Shown in the console.
    #[schemars(length(max = 255))]
    pub description: Option<String>,
    /// Each is one value or a list.
    pub attributes: Option<ListMap>,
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
    /// Refused: Keycloak cannot rename a mapper. It holds no data, so just change the name.
    #[schemars(length(min = 1, max = 255))]
    pub renamed_from: Option<String>,
    /// The type of mapper, such as `oidc-group-membership-mapper`.
    #[schemars(length(min = 1, max = 255))]
    pub protocol_mapper: String,
    /// Default: that of the client or scope.
    pub protocol: Option<Protocol>,
    /// The mapper's settings, such as `claim.name`.
    pub config: Option<TextMap>,
}
