//! A client scope.

use super::prelude::*;

pub static DESCRIPTOR: Descriptor = Descriptor {
    parents: &[(Kind::Realm, "clientScopes")],
    shape: Shape::List { key: "name" },
    listing: Listing::Export,
    normalize: already_in_shape,
    collection: |live, _| Ok(live.at("client-scopes")),
    path: by_id,
    write: request::standard,
    clearing: Clearing::EmptyValue,
    rename: Rename::InPlace,
    masked: Masked::None,
    destroys: nothing,
    fields: &[],
    quirks: Quirks { defaults: |_, _| json!({"protocol": "openid-connect"}), built_in, ..Quirks::NONE },
};

/// Besides those of a new realm on Keycloak 26.7.
fn built_in(_: &Live, scope: &Address) -> Option<Value> {
    (scope.name() == crate::keycloak::ADMIN_API_SCOPE).then_some(Value::Null)
}
