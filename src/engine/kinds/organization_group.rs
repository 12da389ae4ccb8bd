//! A group of an organization, at any depth.

use std::collections::HashMap;

use super::prelude::*;
use super::{group, role};
use crate::engine::model::body;

pub static DESCRIPTOR: Descriptor = Descriptor {
    parents: &[(Kind::Organization, "groups"), (Kind::OrganizationGroup, "subGroups")],
    listing: Listing::Requests(fetch),
    normalize,
    collection,
    path,
    write,
    rename: Rename::InPlace,
    ..group::DESCRIPTOR
};

const FIRST_VERSION: states::Version = states::Version::new(26, 6, 0);
const MAX_DEPTH: usize = 32;

fn path(live: &Live, group: &Address) -> Result<Path, Problem> {
    let organization = group.ancestors().find(|ancestor| ancestor.kind() == Kind::Organization).unwrap_or_default();
    Ok(live.path(&organization)?.at("groups").item(live.id(group)?))
}

fn collection(live: &Live, group: &Address) -> Result<Path, Problem> {
    let parent = group.parent();
    Ok(live.path(&parent)?.at(if parent.kind() == Kind::Organization { "groups" } else { "children" }))
}

/// Only a search lists every level in full.
fn fetch(realm: &Path, export: &Value, selection: &Selection) -> Vec<Fetch> {
    let has_groups = states::Version::parse(text(&export["keycloakVersion"])).is_none_or(|own| own >= FIRST_VERSION);
    let of_organization = |(place, organization): (usize, &Value)| {
        let all = realm.at("organizations").item(text(&organization["id"])).at("groups");
        Fetch::list(all.with("search", "*").with("briefRepresentation", "false"), move |export, groups| {
            each(export, "organizations").skip(place).take(1).for_each(|it| set(it, "groups", as_tree(&groups)));
        })
    };
    let is_due = has_groups && selection.has(Kind::OrganizationGroup);
    items(&export["organizations"]).iter().enumerate().filter(|_| is_due).map(of_organization).collect()
}

fn as_tree(list: &Value) -> Value {
    fn below(parent: &str, children: &mut HashMap<&str, Vec<&Value>>, depth: usize) -> Value {
        let own = children.remove(parent).filter(|_| depth > 0).unwrap_or_default();
        let nest = |mut group: Value| {
            let inner = below(text(&group["id"]), children, depth - 1);
            set(&mut group, "subGroups", inner);
            group
        };
        own.into_iter().cloned().map(nest).collect()
    }
    let ids: std::collections::HashSet<_> = items(list).iter().map(|group| text(&group["id"])).collect();
    let mut children = HashMap::<_, Vec<_>>::new();
    for group in items(list) {
        // The top level is inside a group that Keycloak does not list.
        children.entry(ids.get(text(&group["parentId"])).copied().unwrap_or_default()).or_default().push(group);
    }
    below("", &mut children, MAX_DEPTH)
}

fn normalize(export: &mut Value) {
    fn visit(group: &mut Value) {
        let roles = role::take_roles(group, "");
        set(group, "roles", roles);
        each(group, "subGroups").for_each(visit);
    }
    each(export, "organizations").flat_map(|organization| each(organization, "groups")).for_each(visit);
}

/// Keycloak makes a sub-group from its name alone.
fn write<'a>(context @ WriteContext { live, .. }: WriteContext<'a>, change: &'a Change) -> Script<'a> {
    let address = &change.address;
    if change.action != Action::Create {
        return request::standard(context, change);
    }
    let organization = address.ancestors().find(|ancestor| ancestor.kind() == Kind::Organization).unwrap_or_default();
    let (all, group) = (live.path(&organization)?.at("groups"), body::new(live, change));
    let create = Request::post(live.collection(address)?, group.clone());
    Ok(vec![create.then(move |id| Ok(vec![Request::put(all.item(text(&id)), group)]))])
}
