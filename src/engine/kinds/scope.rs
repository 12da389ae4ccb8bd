//! What can be done with the resources of a client.

use super::authorization;
use super::prelude::*;
use crate::engine::model::body;

pub static DESCRIPTOR: Descriptor = Descriptor {
    parents: &[(Kind::Authorization, "scopes")],
    shape: Shape::List { key: "name" },
    listing: Listing::Export,
    normalize: already_in_shape,
    collection: |live, address| Ok(live.path(&address.parent())?.at("scope")),
    path: Live::collection,
    write: |WriteContext { live, .. }, change| {
        authorization::write_part(live, change, "scopes", body::whole(live, change))
    },
    clearing: Clearing::EmptyValueOutsideMaps,
    rename: Rename::InPlace,
    masked: Masked::None,
    destroys: nothing,
    fields: &[],
    quirks: Quirks::NONE,
};
