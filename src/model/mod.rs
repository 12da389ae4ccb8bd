//! A realm as a flat set of objects, and the changes that bring one in step with a spec. No I/O happens here.
//!
//! A spec and Keycloak's export are put in the same shape (`reshape`) and cut up by the same table (`shape`), so
//! that one comparison (`diff`) serves every kind of object, for reconciling, drift and `plan` alike.

pub mod address;
pub mod body;
pub mod change;
mod compare;
pub mod credentials;
pub mod defaults;
pub mod diff;
pub mod grant;
pub mod ledger;
pub mod live;
pub mod mark;
pub mod parting;
pub mod problem;
pub mod reshape;
mod scopes;
pub mod settings;
pub mod shape;
pub mod subject;
#[cfg(test)]
mod tests;
pub mod wanted;

use std::collections::BTreeMap;

use serde_json::Value;

pub use self::compare::same;

/// An object's own values. The entries of a map, such as `attributes`, are fields of their own: `attributes.color`.
pub type Fields = BTreeMap<String, Value>;
pub type Objects = BTreeMap<address::Address, Fields>;

/// What Keycloak shows in place of a secret.
pub const MASK: &str = "**********";

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
