//! An identity provider, or broker.

use super::prelude::*;

pub static DESCRIPTOR: Descriptor = Descriptor {
    parents: &[(Kind::Realm, "identityProviders")],
    shape: Shape::List { key: "alias" },
    listing: Listing::Export,
    normalize,
    collection: |live, _| Ok(live.at("identity-provider/instances")),
    path: by_name,
    write: request::standard,
    clearing: Clearing::EmptyValueOutsideMaps,
    rename: Rename::Refused(
        "Keycloak cannot change an alias and keep the accounts that are linked to it. Restore the alias, and change displayName.",
    ),
    masked: Masked::Config,
    destroys,
    fields: &[
        ("firstBrokerLoginFlowAlias", Handling::NamesFlow),
        ("postBrokerLoginFlowAlias", Handling::NamesFlow),
        ("providerId", Handling::Recreates),
        ("providerId", Handling::NamesProvider(&["identity_provider", "social"])),
        ("providerId", Handling::CheckedByKeycloak),
        ("internalId", Handling::Derived),
        ("types", Handling::Derived),
        ("organizationId", Handling::Derived),
        ("organizationLinks", Handling::Derived),
    ],
    quirks: Quirks { filled_in, off: NOT_ENABLED, defaults: |_, _| json!({"enabled": true}), ..Quirks::NONE },
};

fn filled_in(live: &Live, provider: &Address) -> Value {
    let mut fields = json!({"config.syncMode": "LEGACY"});
    match text(live.value(provider, "providerId")) {
        "google" => set(&mut fields, "config.issuer", "https://accounts.google.com"),
        "kubernetes" => set(&mut fields, "hideOnLogin", true),
        _ => {}
    }
    fields
}

/// Moves `config.hideOnLoginPage`, from before Keycloak 26, to `hideOnLogin`.
fn normalize(export: &mut Value) {
    for provider in each(export, "identityProviders").filter(|provider| provider["config"].is_object()) {
        if take(slot(provider, "config"), "hideOnLoginPage") == "true" {
            set(provider, "hideOnLogin", true);
        }
    }
}

fn destroys(live: &Live, provider: &Address) -> Vec<Loss> {
    vec![Loss::Users { noun: "linked account", list: live.at("users").with("idpAlias", provider.name()) }]
}
