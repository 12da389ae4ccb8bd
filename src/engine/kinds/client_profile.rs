//! A client profile: a list of executors that a client policy applies.

use super::prelude::*;

pub static DESCRIPTOR: Descriptor = Descriptor {
    parents: &[(Kind::Realm, "clientProfiles")],
    shape: Shape::List { key: "name" },
    listing: Listing::Export,
    normalize: |export| unwrap(export, "clientProfiles", "profiles"),
    collection: |live, _| Ok(live.at("client-policies/profiles")),
    path: |live, _| Ok(live.at("client-policies/profiles")),
    write: |context, change| request::in_list(context, change, "profiles"),
    clearing: Clearing::EmptyValueOutsideMaps,
    rename: Rename::InPlace,
    masked: Masked::None,
    destroys: nothing,
    fields: &[],
    quirks: Quirks { names: NAMES, ..Quirks::NONE },
};

/// An executor can refer to a flow by its alias.
const NAMES: &[Name] = &[Name::new("executors", &["configuration", "auth-flow-alias"], Spelling::Top(Kind::Flow))];
