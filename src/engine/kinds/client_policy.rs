//! Which clients get which client profiles.

use super::prelude::*;

pub static DESCRIPTOR: Descriptor = Descriptor {
    parents: &[(Kind::Realm, "clientPolicies")],
    shape: Shape::List { key: "name" },
    listing: Listing::Export,
    normalize: |export| unwrap(export, "clientPolicies", "policies"),
    collection: |live, _| Ok(live.at("client-policies/policies")),
    path: |live, _| Ok(live.at("client-policies/policies")),
    write: |context, change| request::in_list(context, change, "policies"),
    clearing: Clearing::EmptyValueOutsideMaps,
    rename: Rename::InPlace,
    masked: Masked::None,
    destroys: nothing,
    fields: &[],
    quirks: Quirks { defaults: |_, _| json!({"enabled": true}), ..Quirks::NONE },
};
