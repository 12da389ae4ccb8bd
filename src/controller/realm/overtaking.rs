//! Lets a revocation, or one team's edit, go ahead of a long reconcile of the same realm.
//!
//! A short pass serves those clients alone. Meanwhile the long one writes nothing, and afterwards it leaves them out.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use kube::ResourceExt;
use parking_lot::Mutex;
use tokio::sync::{RwLock, RwLockReadGuard};
use tokio::time::Instant;

use super::Realms;
use crate::api::client::KeycloakClient;
use crate::api::stored::Stored;
use crate::api::{Key, ROTATE};
use crate::engine::client::rotation::is_revocation;
use crate::engine::safety::ownership::Claim;
use crate::runtime::cluster::explain;
use crate::runtime::gate::Switch;
use crate::runtime::queue::Task;

/// A reconcile is only overtaken after running this long. Most have ended by then.
const LONG: Duration = Duration::from_millis(200);
/// A namespace with more edited clients than this waits for its turn.
const FEW: usize = 8;

type Client = Arc<Stored<KeycloakClient>>;
/// A client with its generation and its request for a rotation.
type Request = (Key, Option<i64>, Option<String>);

/// A reconcile that is under way.
pub struct Running {
    since: Instant,
    /// True once the reconcile has ended. The reconcile's writes take the read lock, and a short pass the write lock.
    has_ended: RwLock<bool>,
    /// What a pass has served, or is about to.
    served: Mutex<HashSet<Request>>,
    overtaken: Mutex<HashSet<Key>>,
}

impl Running {
    /// `None` for a client that a short pass has served since the reconcile began.
    pub async fn turn(&self, claim: &Claim) -> Option<RwLockReadGuard<'_, bool>> {
        let turn = self.has_ended.read().await;
        (!claim.root.is_of_client() || !self.is_overtaken(&claim.key)).then_some(turn)
    }

    pub fn is_overtaken(&self, key: &Key) -> bool {
        self.overtaken.lock().contains(key)
    }
}

/// The value of the annotation, while it asks for a revocation that the status does not show as done.
pub fn revocation_due(client: &Stored<KeycloakClient>) -> Option<&String> {
    let request = client.annotations().get(ROTATE).filter(|request| is_revocation(request));
    request.filter(|request| client.status.rotated_for.as_ref() != Some(request))
}

pub fn is_edited(client: &Stored<KeycloakClient>) -> bool {
    client.summary().observed_generation != client.metadata.generation
}

fn request(client: &Client) -> Request {
    (Key::of(&**client), client.metadata.generation, client.annotations().get(ROTATE).cloned())
}

/// Returns the clients that may overtake. An edited client may not while the realm is edited too, since it may depend
/// on that edit, as a new client does on the default scopes.
fn urgent(clients: &[Client], is_realm_edited: bool) -> Vec<Client> {
    let mut edits = HashMap::<_, usize>::new();
    clients.iter().filter(|it| is_edited(it)).for_each(|it| *edits.entry(&it.metadata.namespace).or_default() += 1);
    let is_urgent = |it: &&Client| {
        (revocation_due(it).is_some() && it.status.id.is_some())
            || (!is_realm_edited && is_edited(it) && edits[&it.metadata.namespace] <= FEW)
    };
    clients.iter().filter(|it| it.metadata.deletion_timestamp.is_none()).filter(is_urgent).cloned().collect()
}

impl Realms<'_> {
    pub(super) fn begin(&self, realm: &Key) -> Arc<Running> {
        let clients = self.clients_of(realm);
        let urgent = urgent(&clients, self.is_realm_edited(realm));
        let has_other_work = self.is_realm_edited(realm)
            || clients.iter().filter(|it| is_edited(it)).count() > urgent.iter().filter(|it| is_edited(it)).count();
        if has_other_work && !urgent.is_empty() {
            self.context.queue.push(Task::Overtake(realm.clone()));
        }
        let served = Mutex::new(urgent.iter().filter(|_| !has_other_work).map(request).collect());
        let running = Arc::new(Running {
            since: Instant::now(),
            has_ended: RwLock::new(false),
            served,
            overtaken: Mutex::default(),
        });
        self.running.lock().insert(realm.clone(), running.clone());
        running
    }

    fn is_realm_edited(&self, realm: &Key) -> bool {
        self.realms.get(realm).is_some_and(|it| it.summary().observed_generation != it.metadata.generation)
    }

    /// Waits for a short pass to end, so that the next reconcile does not run beside it.
    pub(super) async fn end(&self, realm: &Key, running: &Running) {
        *running.has_ended.write().await = true;
        self.running.lock().remove(realm);
    }

    /// Runs a short pass for the urgent clients. Returns when to try again if the reconcile has only just begun.
    pub async fn overtake(&self, realm: &Key) -> Option<Duration> {
        let running =
            self.running.lock().get(realm).cloned().filter(|_| !self.context.settings.is_paused(Switch::Clients))?;
        if let Some(wait) = LONG.checked_sub(running.since.elapsed()) {
            return Some(wait);
        }
        let due = || {
            let mut clients = urgent(&self.clients_of(realm), self.is_realm_edited(realm));
            clients.retain(|client| !running.served.lock().contains(&request(client)));
            Some(clients).filter(|clients| !clients.is_empty())
        };
        due()?;
        let has_ended = running.has_ended.write().await;
        let clients = due().filter(|_| !*has_ended)?;
        running.served.lock().extend(clients.iter().map(request));
        running.overtaken.lock().extend(clients.iter().map(|client| Key::of(&**client)));
        // Queue a full reconcile, which checks the result and reports any problem.
        self.context.queue.push(Task::Realm(realm.clone()));
        if let Err(error) = Box::pin(self.serve_alone(realm, clients)).await {
            tracing::debug!(%realm, error = explain(&error), "the short pass failed");
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn client(namespace: &str, name: &str, observed: i64, rotate: &str) -> Client {
        let metadata = json!({"namespace": namespace, "name": name, "generation": 2, "annotations": {ROTATE: rotate}});
        let status = json!({"observedGeneration": observed, "rotatedFor": "revoke-done", "id": name});
        serde_json::from_value(json!({"metadata": metadata, "status": status})).unwrap()
    }

    #[test]
    fn a_revocation_and_the_edit_of_a_quiet_team_go_first() {
        let mut clients: Vec<_> = (0..=FEW).map(|number| client("busy", &number.to_string(), 1, "")).collect();
        clients.extend([
            client("busy", "leaked", 2, "revoke-1"),
            client("quiet", "edited", 1, ""),
            client("quiet", "idle", 2, "revoke-done"),
        ]);
        let names = |is_realm_edited| Vec::from_iter(urgent(&clients, is_realm_edited).iter().map(|it| it.name_any()));
        assert_eq!([names(false), names(true)], [&["leaked", "edited"][..], &["leaked"]]);
    }
}
