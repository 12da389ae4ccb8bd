//! What becomes of a realm or a client in Keycloak when its resource is deleted.

use super::address::{Address, Kind};
use super::live::Live;
use super::mark::{self, Claim};
use crate::api::Key;
use crate::api::client::{ClientDeletion, ClientSpec};
use crate::api::realm::{RealmDeletion, RealmSpec};

#[derive(Debug, PartialEq, Eq)]
pub enum Parting {
    Delete,
    Leave,
    /// Leave, with a Warning that gives this reason.
    Spare(String),
}

pub fn deletes_client(spec: &ClientSpec, live: &Live, root: &Address) -> bool {
    let policy = spec.deletion_policy.map_or(mark::was_created(live, root), |policy| policy == ClientDeletion::Delete);
    policy && !live.is_built_in(root)
}

/// `claims` says whether the resource with a key exists and asks for a client.
pub fn of_realm(
    spec: &RealmSpec,
    claim: &Claim,
    live: &Live,
    has_users: bool,
    claims: impl Fn(&Key, &Address) -> bool,
) -> Parting {
    let usual = if mark::was_created(live, &claim.root) { RealmDeletion::DeleteIfEmpty } else { RealmDeletion::Retain };
    let policy = spec.deletion_policy.unwrap_or(usual);
    let is_undeclared = |client: &&Address| {
        !live.is_built_in(client)
            && client.name() != "admin-permissions"
            && !mark::owner(live, client).is_some_and(|owner| claims(&owner, client))
    };
    let spare = |why: String| Parting::Spare(format!("The realm {:?} stays in Keycloak: {why}.", live.realm));
    if policy == RealmDeletion::Retain || !claim.holds(live) {
        Parting::Leave
    } else if live.realm == "master" {
        spare("the master realm is never deleted".to_owned())
    } else if policy == RealmDeletion::Delete {
        Parting::Delete
    } else if has_users {
        spare("it has users".to_owned())
    } else if let Some(directory) = live.children(&claim.root, Kind::Federation).next() {
        spare(format!("it has the {directory}"))
    } else if let Some(client) = live.children(&claim.root, Kind::Client).find(is_undeclared) {
        spare(format!("no resource declares its {client}"))
    } else {
        Parting::Delete
    }
}
