//! A role that a client or a client scope lets into tokens.

use super::prelude::*;

pub static DESCRIPTOR: Descriptor = Descriptor {
    normalize,
    ..Descriptor::link(
        &[(Kind::Client, "scopeMappings"), (Kind::ClientScope, "scopeMappings")],
        Shape::Roles,
        |live, address| Ok(live.path(&address.parent())?.at("scope-mappings")),
        request::map_role,
    )
};

/// Moves scope mappings to their client or scope. An export lists them by the owner of the roles.
fn normalize(export: &mut Value) {
    let of_clients =
        entries(take(export, "clientScopeMappings")).map(|(client, list)| (format!("client.{client}"), list));
    let lists: Vec<_> = of_clients.chain([("realm".to_owned(), take(export, "scopeMappings"))]).collect();
    for (objects, object) in [(("clients", "clientId"), "client"), (("clientScopes", "name"), "clientScope")] {
        let mappings = lists.iter().flat_map(|(owner, list)| items(list).iter().map(move |mapping| (owner, mapping)));
        let by_object = mappings
            .filter_map(|(owner, mapping)| Some((mapping[object].as_str()?.to_owned(), (owner, &mapping["roles"]))));
        distribute(export, objects, by_object, |object, (owner, roles)| {
            put(slot(object, "scopeMappings"), owner, Some(roles.clone()))
        });
    }
}
