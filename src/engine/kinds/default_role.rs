//! A role that every user has.

use super::prelude::*;

pub static DESCRIPTOR: Descriptor =
    Descriptor::link(&[(Kind::Realm, "defaultRoles")], Shape::Roles, list, request::link_role);

/// The default roles are the composites of the realm's `defaultRole`.
fn list(live: &Live, _: &Address) -> Result<Path, Problem> {
    Ok(live.at("roles-by-id").item(text(live.value(&Address::REALM, "defaultRole.id"))).at("composites"))
}
