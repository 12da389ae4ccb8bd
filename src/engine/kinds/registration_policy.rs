//! A rule for clients that register themselves. Those with a token and those without have a list each.

use super::prelude::*;

pub static ANONYMOUS: Descriptor = Descriptor {
    parents: &[(Kind::Realm, "anonymousRegistrationPolicies")],
    shape: Shape::List { key: "name" },
    listing: Listing::Export,
    normalize,
    collection: |live, _| Ok(live.at("components")),
    path: by_id,
    write: request::standard,
    clearing: Clearing::EmptyValue,
    rename: Rename::InPlace,
    masked: Masked::None,
    destroys: nothing,
    fields: &[
        ("providerId", Handling::Recreates),
        ("providerId", Handling::Required),
        ("providerId", Handling::NamesProvider(&["client-registration-policy"])),
        ("parentId", Handling::Derived),
        ("subType", Handling::Derived),
    ],
    quirks: Quirks { names: NAMES, defaults, ..Quirks::NONE },
};

/// The list may hold `openid`, which is no client scope.
const NAMES: &[Name] = &[Name::new("config.allowed-client-scopes", &[], Spelling::Top(Kind::ClientScope)).optional()];

pub static AUTHENTICATED: Descriptor = Descriptor {
    parents: &[(Kind::Realm, "authenticatedRegistrationPolicies")],
    normalize: already_in_shape,
    ..ANONYMOUS
};

const PROVIDER_TYPE: &str = "org.keycloak.services.clientregistration.policy.ClientRegistrationPolicy";

fn defaults(_: &Live, policy: &Address) -> Value {
    let sub_type = if policy.kind() == Kind::AnonymousRegistrationPolicy { "anonymous" } else { "authenticated" };
    json!({"providerType": PROVIDER_TYPE, "subType": sub_type})
}

fn normalize(export: &mut Value) {
    for policy in take_list(slot(export, "components"), PROVIDER_TYPE) {
        let list = if policy["subType"] == "anonymous" { &ANONYMOUS } else { &AUTHENTICATED }.parents[0].1;
        push(export, list, policy);
    }
}
