//! A group, at any depth.

use std::collections::HashMap;

use super::prelude::*;
use super::role;

pub static DESCRIPTOR: Descriptor = Descriptor {
    parents: &[(Kind::Realm, "groups"), (Kind::Group, "subGroups")],
    shape: Shape::List { key: "name" },
    listing: Listing::Export,
    normalize,
    collection,
    path: |live, group| Ok(live.at("groups").item(live.id(group)?)),
    write,
    clearing: Clearing::EmptyValueOutsideMaps,
    rename: Rename::InPlaceOrMove,
    masked: Masked::None,
    destroys: |live, group| Loss::users("member", live.path(group), "members"),
    fields: &[
        ("parentId", Handling::Derived),
        ("path", Handling::Derived),
        ("subGroupCount", Handling::Derived),
        ("access.*", Handling::Derived),
    ],
    quirks: Quirks::NONE,
};

fn collection(live: &Live, group: &Address) -> Result<Path, Problem> {
    let parent = group.parent();
    Ok(live.path(&parent)?.at(if parent == Address::REALM { "groups" } else { "children" }))
}

fn write<'a>(context: WriteContext<'a>, change: &'a Change) -> Script<'a> {
    let (live, from) = (context.live, change.source());
    let mut requests = request::standard(context, change)?;
    if from.parent() != change.address.parent() {
        // Given an id, Keycloak moves that group.
        let group = json!({"id": live.id(from)?, "name": from.name()});
        requests.insert(0, Request::post(live.collection(&change.address)?, group));
    }
    Ok(requests)
}

/// Whether a path may mean two groups. Keycloak does not escape a slash in a group's name.
pub(super) fn has_ambiguous_paths(export: &Value) -> bool {
    fn any_slash(groups: &Value) -> bool {
        items(groups).iter().any(|group| text(&group["name"]).contains('/') || any_slash(&group["subGroups"]))
    }
    any_slash(&export["groups"])
}

/// Also spells each reference to a group, which is a path or the group itself, as `Address::path` does.
fn normalize(export: &mut Value) {
    let mut paths = HashMap::new();
    visit(export, "groups", &Address::REALM, &mut paths);
    let respell = |group: &mut Value| {
        let by_id = group["id"].as_str().and_then(|id| paths.get(id));
        let given = group["path"].as_str().unwrap_or(text(group));
        *group = by_id.or(paths.get(given)).map_or(given, String::as_str).into();
    };
    each(export, "defaultGroups").for_each(respell);
    each(export, "users").flat_map(|user| each(user, "groups")).for_each(respell);
}

/// `paths` gets our path for each id, and for each of Keycloak's paths that differs from it.
fn visit(parent: &mut Value, field: &str, above: &Address, paths: &mut HashMap<String, String>) {
    let names: Vec<_> = items(&parent[field]).iter().map(|group| text(&group["name"]).to_owned()).collect();
    for group in each(parent, field) {
        let (address, roles) = (above.child(Kind::Group, text(&group["name"])), role::take_roles(group, ""));
        set(group, "roles", roles);
        visit(group, "subGroups", &address, paths);
        // Given a path that fits two, Keycloak finds the one that is nested.
        let is_shadowed =
            address.name().split_once('/').is_some_and(|(first, _)| names.iter().any(|name| name == first));
        let keys = [group["id"].as_str(), group["path"].as_str().filter(|_| !is_shadowed)];
        paths.extend(keys.into_iter().flatten().map(|key| (key.to_owned(), address.path())));
    }
}
