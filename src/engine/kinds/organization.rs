//! An organization.

use super::prelude::*;

pub static DESCRIPTOR: Descriptor = Descriptor {
    parents: &[(Kind::Realm, "organizations")],
    shape: Shape::List { key: "alias" },
    listing: Listing::Requests(fetch),
    normalize: already_in_shape,
    collection: |live, _| Ok(live.at("organizations")),
    path: by_id,
    write,
    clearing: Clearing::EmptyValueOutsideMaps,
    rename: Rename::Refused("Keycloak cannot change the alias of an organization. Restore the alias, and change name."),
    masked: Masked::None,
    destroys,
    fields: &[("name", Handling::Required)],
    quirks: Quirks { defaults: |_, _| json!({"enabled": true}), displaces: rivals, ..Quirks::NONE },
};

fn fetch(realm: &Path, export: &Value, selection: &Selection) -> Vec<Fetch> {
    let all = realm.at("organizations").with("briefRepresentation", "false");
    let is_due = selection.has(Kind::Organization) && export["organizationsEnabled"] == true;
    Vec::from_iter(is_due.then(|| Fetch::list(all, |export, list| set(export, "organizations", list))))
}

/// Keycloak deletes the accounts of the members who came through the organization's identity providers.
fn destroys(live: &Live, organization: &Address) -> Vec<Loss> {
    let Ok(members) = live.path(organization).map(|path| path.at("members")) else { return Vec::new() };
    let managed = Loss::Users { noun: "user account", list: members.clone().with("membershipType", "MANAGED") };
    vec![Loss::Users { noun: "member", list: members }, managed]
}

fn has_domain(domains: &Value, domain: &Value) -> bool {
    items(domains).iter().any(|own| text(&own["name"]).eq_ignore_ascii_case(text(&domain["name"])))
}

/// Whether an organization with this name and these domains has what `change` asks for. Each is unique in a realm.
fn clashes(change: &Change, name: &Value, domains: &Value) -> bool {
    let asked = change.value("domains").map(items).unwrap_or_default();
    change.value("name") == Some(name) || asked.iter().any(|domain| has_domain(domains, domain))
}

fn rivals(live: &Live, change: &Change) -> Vec<Address> {
    let others = live.children(&Address::REALM, Kind::Organization).filter(|other| **other != change.address);
    others.filter(|other| clashes(change, live.value(other, "name"), live.value(other, "domains"))).cloned().collect()
}

fn write<'a>(context @ WriteContext { live, desired, .. }: WriteContext<'a>, change: &'a Change) -> Script<'a> {
    let gives_way = |rival: &Address| {
        desired.has(rival) && !clashes(change, desired.plain(rival, "name"), desired.plain(rival, "domains"))
    };
    request::with_unique(context, change, rivals(live, change).iter().any(gives_way), |stored, change| {
        if change.value("name").is_some() {
            set(stored, "name", format!("{} ~next", change.address.name()));
        }
        if let Some(asked) = change.value("domains") {
            let kept: Value =
                take_list(stored, "domains").into_iter().filter(|domain| has_domain(asked, domain)).collect();
            set(stored, "domains", kept);
        }
    })
}
