//! A key for signing or encryption.

use super::prelude::*;

pub static DESCRIPTOR: Descriptor = Descriptor {
    parents: &[(Kind::Realm, "keyProviders")],
    shape: Shape::List { key: "name" },
    listing: Listing::Export,
    normalize,
    collection: |live, _| Ok(live.at("components")),
    path: by_id,
    write: request::standard,
    clearing: Clearing::EmptyValue,
    rename: Rename::InPlace,
    masked: Masked::ListConfig,
    destroys,
    fields: &[
        ("providerId", SHAPES_KEY),
        ("providerId", Handling::Required),
        ("config.keySize", SHAPES_KEY),
        ("config.secretSize", SHAPES_KEY),
        ("config.ecdsaEllipticCurveKey", SHAPES_KEY),
        ("config.eddsaEllipticCurveKey", SHAPES_KEY),
        ("config.ecdhEllipticCurveKey", SHAPES_KEY),
        ("parentId", Handling::Derived),
        ("config.kid", Handling::Derived),
    ],
    quirks: Quirks {
        explain,
        off: COMPONENT_NOT_ENABLED,
        defaults: |_, _| json!({"providerType": PROVIDER_TYPE}),
        is_derived,
        ..Quirks::NONE
    },
};

const PROVIDER_TYPE: &str = "org.keycloak.keys.KeyProvider";
/// Keycloak answers such a change with a new key, and every token signed with the old one is void.
const SHAPES_KEY: Handling = Handling::Fixed("would replace the key. Add a provider with a higher priority instead.");

fn normalize(export: &mut Value) {
    let providers = take(slot(export, "components"), PROVIDER_TYPE);
    set(export, "keyProviders", providers);
}

fn is_generated(live: &Live, provider: &Address) -> bool {
    text(live.value(provider, "providerId")).ends_with("-generated")
}

fn destroys(live: &Live, provider: &Address) -> Vec<Loss> {
    Vec::from_iter(
        is_generated(live, provider).then_some(Loss::Certain("its key, which voids the tokens signed with it")),
    )
}

fn is_derived(live: &Live, provider: &Address, field: &str) -> bool {
    let is_key =
        matches!(field, "config.certificate" | "config.secret") || (field.ends_with("Key") && !field.contains("Curve"));
    is_key && is_generated(live, provider)
}

fn explain(_: &Desired, change: &Change, refusal: &str) -> Option<String> {
    let why = "Its Secret holds another key, which would void every token signed with the old one. Put the old key back, \
and add a provider with a higher priority for the new one.";
    (change.action == Action::Update && refusal.contains("does not match")).then(|| why.to_owned())
}
