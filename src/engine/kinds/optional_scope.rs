//! A client scope that a client may ask for, or that the realm gives to new ones.

use super::prelude::*;
use super::scope_list;

pub static DESCRIPTOR: Descriptor = Descriptor {
    listing: Listing::WithClient,
    quirks: Quirks {
        removes_displaced: true,
        comes_with_parent: scope_list::is_of_every_client,
        displaces: scope_list::displaces,
        ..Quirks::NONE
    },
    ..Descriptor::link(
        &[(Kind::Realm, "defaultOptionalClientScopes"), (Kind::Client, "optionalClientScopes")],
        Shape::Names(Kind::ClientScope),
        list,
        request::link_by_id,
    )
};

fn list(live: &Live, link: &Address) -> Result<Path, Problem> {
    Ok(live.path(&link.parent())?.at(if link.is_of_client() {
        "optional-client-scopes"
    } else {
        "default-optional-client-scopes"
    }))
}
