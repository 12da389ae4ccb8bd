//! A role that the service account of a client has.

use super::prelude::*;

pub static DESCRIPTOR: Descriptor = Descriptor {
    quirks: Quirks { built_in, ..Quirks::NONE },
    ..Descriptor::link(&[(Kind::Client, "serviceAccountRoles")], Shape::Roles, list, request::map_role)
};

fn list(live: &Live, link: &Address) -> Result<Path, Problem> {
    Ok(live.path(&link.parent().child(Kind::ServiceAccount, ""))?.at("role-mappings"))
}

/// Keycloak gives the role `uma_protection` along with authorization services.
fn built_in(_: &Live, link: &Address) -> Option<Value> {
    (link.target() == Some(link.parent().child(Kind::Role, "uma_protection"))).then_some(Value::Null)
}
