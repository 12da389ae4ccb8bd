//! What becomes of a realm or a client in Keycloak when its resource is deleted.

use crate::api::Key;
use crate::api::client::{ClientDeletion, ClientSpec};
use crate::api::realm::{RealmDeletion, RealmSpec};
use crate::engine::client::sharing::SHARED_WITH;
use crate::engine::model::address::Address;
use crate::engine::model::change::{Change, Edit};
use crate::engine::model::inventory::Note;
use crate::engine::model::kind::Kind;
use crate::engine::model::live::Live;
use crate::engine::model::marks;
use crate::engine::model::problem::list;
use crate::engine::safety::ownership::Claim;
use crate::engine::safety::removal;

#[derive(Debug, PartialEq, Eq)]
pub enum Fate {
    Delete,
    Leave,
    /// Leave, with a Warning that gives this reason.
    Spare(String),
}

/// Whether the client goes with its resource, or is at least disabled.
pub fn deletes_client(spec: &ClientSpec, live: &Live, root: &Address) -> bool {
    let usual = marks::was_created(live, root);
    spec.deletion_policy.map_or(usual, |policy| policy != ClientDeletion::Retain) && !live.is_built_in(root)
}

/// Decides whether the realm is deleted. `declared_by` returns the spec of the resource that declares a client.
pub fn of_realm(
    spec: &RealmSpec,
    claim: &Claim,
    live: &Live,
    has_users: bool,
    declared_by: impl Fn(&Key, &Address) -> Option<ClientSpec>,
) -> Fate {
    let usual =
        if marks::was_created(live, &claim.root) { RealmDeletion::DeleteIfEmpty } else { RealmDeletion::Retain };
    let policy = spec.deletion_policy.unwrap_or(usual);
    let keeps_realm = |client: &Address| match marks::owner(live, client).and_then(|owner| declared_by(&owner, client))
    {
        // A client that the operator disabled was only kept for the realm's users or objects, which are checked anyway.
        _ if marks::was_enabled(live, client).is_some() => None,
        Some(spec) if deletes_client(&spec, live, client) => None,
        Some(_) => Some(format!("its {client} is to be retained")),
        None => Some(format!("no resource declares its {client}")),
    };
    let mut clients = live.children(&claim.root, Kind::Client).filter(|client| !live.is_built_in(client));
    let spare = |why: String| Fate::Spare(format!("The realm {:?} stays in Keycloak: {why}.", live.realm));
    if policy == RealmDeletion::Retain || !claim.owns(live) {
        Fate::Leave
    } else if live.realm == "master" {
        spare("the master realm is never deleted".to_owned())
    } else if policy == RealmDeletion::Delete {
        Fate::Delete
    } else if has_users {
        spare("it has users".to_owned())
    } else if let Some(directory) = live.children(&claim.root, Kind::Federation).next() {
        spare(format!("it has the {directory}"))
    } else {
        clients.find_map(keeps_realm).map_or(Fate::Delete, spare)
    }
}

/// The client scopes and the top-level groups that belong to a client, and then the client. It goes last, so that a
/// later attempt still finds what belongs to it.
pub fn with_belongings(live: &Live, client: &Address) -> Vec<Address> {
    let is_own = |it: &Address| it.parent() == Address::REALM && marks::client_of(live, it).as_ref() == Some(client);
    marks::inventory_of(live, client).0.into_keys().filter(is_own).chain([client.clone()]).collect()
}

/// The changes that delete a client, and a sentence for each object that stays.
///
/// `removals` are those of `with_belongings`, each with what it destroys.
pub fn of_client(
    spec: &ClientSpec,
    live: &Live,
    client: &Address,
    removals: Vec<Change>,
) -> (Vec<Change>, Vec<String>) {
    let inventory = marks::inventory_of(live, client);
    let named_by = removal::named_by(live, &removals.iter().map(|it| it.address.clone()).collect());
    let (mut changes, mut staying) = (Vec::new(), Vec::new());
    for removal in removals {
        let address = &removal.address;
        let is_forced = address == client && spec.deletion_policy == Some(ClientDeletion::Delete);
        let namers = named_by.get(address).into_iter().flatten();
        let namers = namers.filter(|it| !it.is_within(client) && !inventory.has(it));
        let mut reasons = if is_forced { Vec::new() } else { removal.destroys.clone() };
        reasons.extend(namers.map(|it| format!("a use in the {it}")));
        reasons.extend((inventory.note(address) == Some(Note::Released)).then(|| "been released".to_owned()));
        if reasons.is_empty() {
            changes.push(removal);
        } else if address == client {
            staying.push(format!("The {client} is disabled, and stays in Keycloak: it has {}.", list(&reasons, ", ")));
            let mut disable = marks::disable(live, client);
            let unshare =
                live.text(client, SHARED_WITH).map(|old| Edit { old: old.into(), ..Edit::set(SHARED_WITH, "") });
            disable.iter_mut().for_each(|change| change.edits.extend(unshare.clone()));
            changes.extend(disable);
        } else {
            staying.push(format!("The {} stays in Keycloak: it has {}.", address.label(), list(&reasons, ", ")));
            // End the access that the object gives, since no grant will limit it any more.
            changes.extend(removal::end_access(live, &inventory, address));
        }
    }
    (changes, staying)
}
