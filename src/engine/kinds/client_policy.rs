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
    quirks: Quirks { names: NAMES, defaults: |_, _| json!({"enabled": true}), ..Quirks::NONE },
};

const NAMES: &[Name] = &[
    // Keycloak has profiles of its own, which are not read.
    Name::new("profiles", &[], Spelling::Top(Kind::ClientProfile)).optional(),
    Name::new("conditions", &["condition=client-scopes", "configuration", "scopes"], Spelling::Top(Kind::ClientScope)),
    Name::new("conditions", &["condition=client-updater-source-roles", "configuration", "roles"], Spelling::Role('.')),
    // This may be the name of a group at any depth.
    Name::new(
        "conditions",
        &["condition=client-updater-source-groups", "configuration", "groups"],
        Spelling::Top(Kind::Group),
    )
    .optional(),
];
