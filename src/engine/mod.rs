//! Realms and clients: from a spec and Keycloak's replies to the requests that bring the two in step.
//!
//! Both sides are put in one shape and cut into objects (`normalize`), so one comparison (`diff`) serves reconciling,
//! drift checks and `plan`. All that is particular to a kind of object is in its file in `kinds`. Only `io` does I/O.

pub mod address;
mod body;
pub mod change;
pub mod compare;
pub mod converge;
pub mod declaration;
pub mod deletion;
pub mod descriptor;
pub mod desired;
pub mod diff;
mod grant;
mod inventory;
pub mod io;
pub mod json;
pub mod kinds;
pub mod kubernetes_login;
pub mod live;
mod loss;
mod neighbours;
pub mod normalize;
pub mod ownership;
pub mod plan;
pub mod problem;
mod references;
mod removal;
mod rename;
pub mod request;
pub mod rotation;
mod saml;
mod scope_lists;
pub mod selection;
pub mod sharing;
#[cfg(test)]
mod tests;
mod warnings;

use std::collections::BTreeMap;

use serde_json::Value;

/// An object's own values. The entries of a map, such as `attributes`, are fields of their own: `attributes.color`.
pub type Fields = BTreeMap<String, Value>;
pub type Objects = BTreeMap<address::Address, Fields>;

/// What Keycloak shows in place of a secret.
pub const MASK: &str = "**********";

/// Keycloak keeps 255 characters. A longer name is not copied, so that a reply cannot grow by being read.
const MAX_NAME_BYTES: usize = 4 * 255;

pub fn is_masked(value: &Value) -> bool {
    value == MASK || value[0] == MASK
}
