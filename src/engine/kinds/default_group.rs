//! A group that new users join.

use super::group;
use super::prelude::*;

pub static DESCRIPTOR: Descriptor = Descriptor {
    listing: Listing::Requests(fetch),
    ..Descriptor::link(
        &[(Kind::Realm, "defaultGroups")],
        Shape::Paths,
        |live, _| Ok(live.at("default-groups")),
        request::link_by_id,
    )
};

/// Reads the default groups with their ids if a group's name has a slash, since the export's paths are then ambiguous.
fn fetch(realm: &Path, export: &Value, _: &Selection) -> Vec<Fetch> {
    let fetch = || Fetch::one(realm.at("default-groups"), |export, groups| set(export, "defaultGroups", groups));
    Vec::from_iter((group::has_ambiguous_paths(export) && !items(&export["defaultGroups"]).is_empty()).then(fetch))
}
