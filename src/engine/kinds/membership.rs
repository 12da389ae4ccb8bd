//! A group that a user or a service account is in.

use super::prelude::*;
use super::{group, service_account, user};

pub static DESCRIPTOR: Descriptor = Descriptor {
    listing: Listing::Requests(fetch),
    ..Descriptor::link(
        &[(Kind::User, "groups"), (Kind::ServiceAccount, "groups")],
        Shape::Paths,
        |live, address| Ok(live.path(&address.parent())?.at("groups")),
        request::link_by_id,
    )
};

/// Reads each user's groups. The export has a service account's, which are only read if their paths are ambiguous.
fn fetch(realm: &Path, export: &Value, _: &Selection) -> Vec<Fetch> {
    let is_ambiguous = group::has_ambiguous_paths(export);
    let is_due = |user: &Value| {
        !service_account::is_service_account(user) || (is_ambiguous && !items(&user["groups"]).is_empty())
    };
    user::fetch_each(export, is_due, |id| {
        Fetch::list(realm.at("users").item(id).at("groups"), |user, groups| set(user, "groups", groups))
    })
}
