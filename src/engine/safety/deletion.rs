//! What becomes of a realm or a client in Keycloak when its resource is deleted.

use serde_json::Value;

use crate::api::Key;
use crate::api::client::{ClientDeletion, ClientSpec};
use crate::api::realm::{RealmDeletion, RealmSpec};
use crate::engine::model::address::Address;
use crate::engine::model::change::{Action, Change, Edit};
use crate::engine::model::inventory::Entry;
use crate::engine::model::kind::Kind;
use crate::engine::model::live::Live;
use crate::engine::model::marks;
use crate::engine::safety::ownership::Claim;

#[derive(Debug, PartialEq, Eq)]
pub enum Fate {
    Delete,
    Leave,
    /// Leave, with a Warning that gives this reason.
    Spare(String),
}

pub fn deletes_client(spec: &ClientSpec, live: &Live, root: &Address) -> bool {
    let usual = marks::was_created(live, root);
    spec.deletion_policy.map_or(usual, |policy| policy == ClientDeletion::Delete) && !live.is_built_in(root)
}

/// `declared_by` gives the spec of the resource with a key, if that exists and asks for the client.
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
        Some(spec) if deletes_client(&spec, live, client) => None,
        Some(_) => Some(format!("its {client} is to be retained")),
        None => Some(format!("no resource declares its {client}")),
    };
    let mut clients = live.children(&claim.root, Kind::Client).filter(|client| !live.is_built_in(client));
    let spare = |why: String| Fate::Spare(format!("The realm {:?} stays in Keycloak: {why}.", live.realm));
    if policy == RealmDeletion::Retain || !claim.holds(live) {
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

/// The client scopes and the top-level groups that belong to a client.
pub fn belongings(live: &Live, client: &Address) -> Vec<Address> {
    let is_own = |it: &Address| it.parent() == Address::REALM && marks::client_of(live, it).as_ref() == Some(client);
    marks::inventory_of(live, client).0.into_keys().filter(is_own).collect()
}

/// For one of those, whose removal says what it destroys. What others rely on waits for the client's return.
pub fn outlives_client(removal: &Change) -> Option<String> {
    (removal.address.can_belong_to_client() && !removal.destroys.is_empty())
        .then(|| format!("The {} stays in Keycloak: it has {}.", removal.address.label(), removal.destroys.join(", ")))
}

/// Takes from a group that stays the roles and attributes that its client gave it. No grant would watch over them.
pub fn strip(live: &Live, client: &Address, staying: &Address) -> Vec<Change> {
    let declared = marks::inventory_of(live, client).0.into_iter();
    let strip = |(address, entry): (Address, Entry)| {
        let is_own = |field: &&String| field.strip_prefix("attributes.").is_some_and(|it| !marks::is_reserved(it));
        let edits: Vec<_> = entry.digests.keys().filter(is_own).map(|field| Edit::set(field, Value::Null)).collect();
        match address.kind() {
            Kind::RoleMapping => Some(Change::remove(&address)),
            Kind::Group if !edits.is_empty() => Some(Change::new(Action::Update, &address, edits)),
            _ => None,
        }
    };
    declared.filter(|(address, _)| address.is_within(staying) && live.has(address)).filter_map(strip).collect()
}
