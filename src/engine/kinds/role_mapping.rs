//! A role that a group or a user has.

use super::prelude::*;
use super::{service_account, user};

pub static DESCRIPTOR: Descriptor = Descriptor {
    listing: Listing::Requests(fetch),
    ..Descriptor::link(
        &[(Kind::Group, "roles"), (Kind::User, "roles"), (Kind::OrganizationGroup, "roles")],
        Shape::Roles,
        |live, address| Ok(live.path(&address.parent())?.at("role-mappings")),
        request::map_role,
    )
};

/// Reads each user's roles. The roles of groups and service accounts are in the export.
fn fetch(realm: &Path, export: &Value, _: &Selection) -> Vec<Fetch> {
    let merge = |user: &mut Value, mut mappings: Value| {
        set(user, "realmRoles", column(&mappings["realmMappings"], "name"));
        for (client, roles) in entries(take(&mut mappings, "clientMappings")) {
            set(slot(user, "clientRoles"), &client, column(&roles["mappings"], "name"));
        }
    };
    user::fetch_each(
        export,
        |user| !service_account::is_service_account(user),
        |id| Fetch::one(realm.at("users").item(id).at("role-mappings"), merge),
    )
}
