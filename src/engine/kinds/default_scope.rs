//! A client scope that always applies to a client, or that the realm gives to new ones.

use super::prelude::*;
use super::scope_list;
use crate::keycloak::ADMIN_API_SCOPE;

pub static DESCRIPTOR: Descriptor = Descriptor {
    listing: Listing::WithClient,
    quirks: Quirks {
        removes_displaced: true,
        comes_with_parent: scope_list::is_of_every_client,
        prepare,
        built_in,
        displaces: scope_list::displaces,
        ..Quirks::NONE
    },
    ..Descriptor::link(
        &[(Kind::Realm, "defaultDefaultClientScopes"), (Kind::Client, "defaultClientScopes")],
        Shape::Names(Kind::ClientScope),
        list,
        request::link_by_id,
    )
};

fn list(live: &Live, link: &Address) -> Result<Path, Problem> {
    Ok(live.path(&link.parent())?.at(if link.is_of_client() {
        "default-client-scopes"
    } else {
        "default-default-client-scopes"
    }))
}

fn prepare(spec: &mut Value) -> Result<(), Problem> {
    for [default, optional] in
        [["defaultClientScopes", "optionalClientScopes"], ["defaultDefaultClientScopes", "defaultOptionalClientScopes"]]
    {
        if let Some(both) = texts(&spec[default]).find(|scope| texts(&spec[optional]).any(|other| other == *scope)) {
            return Err(Problem::invalid(format!("{both:?} is in {default} and in {optional}. Keep one.")));
        }
    }
    Ok(())
}

/// Scopes that a client keeps. Tokens need `basic` for `sub`, and the admin API needs its own scope.
fn built_in(_: &Live, link: &Address) -> Option<Value> {
    (link.is_of_client() && matches!(link.name(), "basic" | "service_account" | ADMIN_API_SCOPE)).then_some(Value::Null)
}
