//! An identity provider that belongs to an organization.

use super::prelude::*;

pub static DESCRIPTOR: Descriptor = Descriptor {
    listing: Listing::Requests(fetch),
    normalize,
    quirks: Quirks { displaces, ..Quirks::NONE },
    ..Descriptor::link(
        &[(Kind::Organization, "identityProviders")],
        Shape::Names(Kind::IdentityProvider),
        |live, address| Ok(live.path(&address.parent())?.at("identity-providers")),
        write,
    )
};

/// Only the list of identity providers tells which organization each belongs to.
fn fetch(realm: &Path, export: &Value, selection: &Selection) -> Vec<Fetch> {
    let merge = |export: &mut Value, providers: Value| {
        for organization in each(export, "organizations") {
            // From Keycloak 26.8 on, a provider has a list of links.
            let is_own = |provider: &&Value| {
                let mut links = items(&provider["organizationLinks"]).iter().chain([*provider]);
                links.any(|link| link["organizationId"] == organization["id"])
            };
            let own = items(&providers).iter().filter(is_own);
            let own: Value = own.map(|provider| json!({"alias": provider["alias"]})).collect();
            set(organization, "identityProviders", own);
        }
    };
    let is_due = selection.has(Kind::Organization) && !items(&export["organizations"]).is_empty();
    Vec::from_iter(is_due.then(|| Fetch::list(realm.at("identity-provider/instances"), merge)))
}

fn normalize(export: &mut Value) {
    for organization in each(export, "organizations") {
        set(organization, "identityProviders", column(&organization["identityProviders"], "alias"));
    }
}

/// Before Keycloak 26.8, a provider belongs to one organization at most.
fn displaces(live: &Live, change: &Change) -> Vec<Address> {
    let (link, provider) = (&change.address, change.address.target().unwrap_or_default());
    live.children(&Address::REALM, Kind::Organization).map(|other| other.link(link.kind(), &provider)).collect()
}

fn write<'a>(WriteContext { live, .. }: WriteContext<'a>, change: &'a Change) -> Script<'a> {
    let (list, alias) = (live.collection(&change.address)?, change.address.name());
    live.path(&change.address.target().unwrap_or_default())?;
    Ok(vec![if change.action == Action::Remove {
        Request::delete(list.item(alias))
    } else {
        Request::post(list, alias.into())
    }])
}
