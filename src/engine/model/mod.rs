//! The objects of a realm, as a spec wants them and as Keycloak has them, and the changes between the two.

pub mod address;
pub mod body;
pub mod change;
pub mod compare;
pub mod descriptor;
pub mod desired;
pub mod fresh;
pub mod inventory;
pub mod json;
pub mod kind;
pub mod live;
pub mod marks;
pub mod names;
pub mod normalize;
pub mod problem;
pub mod request;
pub mod selection;

use std::collections::BTreeMap;

use serde_json::Value;

/// An object's own values. The entries of a map, such as `attributes`, are fields of their own: `attributes.color`.
pub type Fields = BTreeMap<String, Value>;
pub type Objects = BTreeMap<address::Address, Fields>;

/// What Keycloak shows in place of a secret.
pub const MASK: &str = "**********";

/// Keycloak keeps 255 characters. A longer name is not copied, so that a reply cannot grow by being read.
pub const MAX_NAME_BYTES: usize = 4 * 255;

pub fn is_masked(value: &Value) -> bool {
    value == MASK || value[0] == MASK
}
