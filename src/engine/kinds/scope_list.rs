//! What the two lists of client scopes, default and optional, have in common. A scope can be in only one.

use super::prelude::*;

pub const LISTS: [(Kind, &str); 2] =
    [(Kind::DefaultScope, "defaultClientScopes"), (Kind::OptionalScope, "optionalClientScopes")];

/// The link to the same scope in the other list.
pub fn opposite(link: &Address) -> Option<Address> {
    let own = LISTS.iter().position(|(kind, _)| *kind == link.kind())?;
    Some(link.parent().link(LISTS[1 - own].0, &link.target()?))
}

/// Keycloak ignores a default scope that is still optional, and the reverse.
pub fn displaces(_: &Live, change: &Change) -> Vec<Address> {
    Vec::from_iter(opposite(&change.address))
}

/// The scopes that the realm gives to a new client, in one of its lists.
pub fn of_realm(live: &Live, list: Kind, protocol: &Value) -> Vec<Address> {
    let scopes = live.children(&Address::REALM, list).filter_map(Address::target);
    scopes.filter(|scope| live.value(scope, "protocol") == protocol).collect()
}

pub fn is_of_every_client(live: &Live, link: &Address) -> bool {
    link.is_of_client() && live.has(&Address::REALM.link(link.kind(), &link.target().unwrap_or_default()))
}
