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
    destroys,
    fields: &[],
    quirks: Quirks { filled_in, defaults: |_, _| json!({"protocol": "openid-connect"}), built_in, ..Quirks::NONE },
};

/// Counts the admin API's scope as built in, although a new realm on Keycloak 26.7 lacks it.
fn built_in(_: &Live, scope: &Address) -> Option<Value> {
    (scope.name() == crate::keycloak::ADMIN_API_SCOPE).then_some(Value::Null)
}

/// Keycloak reads these attributes as true when absent and as false when empty, so a reset must write "true".
fn filled_in(_: &Live, _: &Address) -> Value {
    json!({"attributes.include.in.token.scope": "true", "attributes.display.on.consent.screen": "true", "attributes.include.in.openid.provider.metadata": "true"})
}

fn destroys(live: &Live, scope: &Address) -> Vec<Loss> {
    let is_asked = live.children(&Address::REALM, Kind::Client).any(|it| live.value(it, "consentRequired") == true);
    Vec::from_iter(is_asked.then(|| Loss::Consents(scope.clone())))
}
