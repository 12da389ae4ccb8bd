//! An organization.

use std::collections::BTreeSet;

use super::prelude::*;
use crate::engine::model::body;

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
    quirks: Quirks {
        check,
        off: NOT_ENABLED,
        defaults: |_, _| json!({"enabled": true}),
        displaces: rivals,
        ..Quirks::NONE
    },
};

fn fetch(realm: &Path, export: &Value, selection: &Selection) -> Vec<Fetch> {
    let all = realm.at("organizations").with("briefRepresentation", "false");
    let is_due = (selection.has(Kind::Organization) || selection.has(Kind::AdminPermission))
        && export["organizationsEnabled"] == true;
    Vec::from_iter(is_due.then(|| Fetch::list(all, |export, list| set(export, "organizations", list))))
}

fn check(live: &Live, desired: &Desired, _: &Address) -> Result<(), Problem> {
    const SETTING: &str = "organizationsEnabled";
    let is_on =
        desired.plain(&Address::REALM, SETTING).as_bool().unwrap_or(live.value(&Address::REALM, SETTING) == true);
    is_on.then_some(()).ok_or_else(|| Problem::invalid(format!("it needs settings.{SETTING}: true.")))
}

/// Keycloak deletes the accounts of the members who came through the organization's identity providers.
fn destroys(live: &Live, organization: &Address) -> Vec<Loss> {
    let Ok(members) = live.path(organization).map(|path| path.at("members")) else { return Vec::new() };
    let managed = Loss::Users { noun: "user account", list: members.clone().with("membershipType", "MANAGED") };
    vec![Loss::Users { noun: "member", list: members }, managed]
}

fn is_same_domain(one: &Value, other: &Value) -> bool {
    text(&one["name"]).eq_ignore_ascii_case(text(&other["name"]))
}

fn has_domain(domains: &Value, domain: &Value) -> bool {
    items(domains).iter().any(|own| is_same_domain(own, domain))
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
    if change.action == Action::Create {
        return create(live, change);
    }
    let gives_way = |rival: &Address| {
        desired.has(rival) && !clashes(change, desired.plain(rival, "name"), desired.plain(rival, "domains"))
    };
    let mut requests =
        request::with_unique(context, change, rivals(live, change).iter().any(gives_way), |stored, change| {
            if change.value("name").is_some() {
                set(stored, "name", format!("{} ~next", change.address.name()));
            }
            if let Some(asked) = change.value("domains") {
                let kept: Value =
                    take_list(stored, "domains").into_iter().filter(|domain| has_domain(asked, domain)).collect();
                set(stored, "domains", kept);
            }
        })?;
    if change.value("domains").is_some() {
        requests.pop();
        requests.push(Request::modify(live.path(&change.address)?, move |stored| {
            let mut organization = body::changed(stored, change);
            each(&mut organization, "domains").for_each(|domain| keep_routing(domain, live, &change.address));
            organization
        }));
    }
    Ok(requests)
}

/// Keycloak 26.8 clears these fields of a domain where an update leaves them out.
const ROUTING: [&str; 2] = ["identityProviderAlias", "autoRedirect"];

fn keep_routing(domain: &mut Value, live: &Live, organization: &Address) {
    let stored = items(live.value(organization, "domains")).iter().find(|stored| is_same_domain(stored, domain));
    for (field, value) in stored.into_iter().flat_map(|stored| ROUTING.map(|field| (field, &stored[field]))) {
        if domain[field].is_null() && !value.is_null() {
            set(domain, field, value.clone());
        }
    }
}

/// A domain can only name a provider that the organization already has.
fn create<'a>(live: &'a Live, change: &'a Change) -> Script<'a> {
    let (list, whole) = (live.collection(&change.address)?, body::new(live, change));
    let (mut bare, providers) = (whole.clone(), column(&whole["domains"], ROUTING[0]));
    let providers = BTreeSet::from_iter(items(&providers).iter().filter_map(Value::as_str).map(str::to_owned));
    if providers.is_empty() {
        return Ok(vec![Request::post(list, whole)]);
    }
    each(&mut bare, "domains").for_each(|domain| ROUTING.iter().for_each(|field| drop(take(domain, field))));
    let create = Request { undo_at: Some(list.clone()), ..Request::post(list.clone(), bare) };
    Ok(vec![create.then(move |id| {
        let path = list.item(text(&id));
        let links = providers.into_iter().map(|alias| Request::post(path.at("identity-providers"), alias.into()));
        Ok(links.chain([Request::put(path.clone(), whole)]).collect())
    })])
}
