//! What deleting a resource would do.

use std::collections::HashMap;

use anyhow::anyhow;

use super::Planner;
use super::report::{Line, ResourceChanges};
use crate::api::Key;
use crate::api::client::KeycloakClient;
use crate::api::stored::Stored;
use crate::controller::realm::deletion::takes_over;
use crate::controller::realm::{prepare, realm_key};
use crate::engine::io::Inspector;
use crate::engine::io::read;
use crate::engine::model::address::Address;
use crate::engine::model::change::{Action, Change};
use crate::engine::model::kind::Kind;
use crate::engine::model::live::Live;
use crate::engine::model::marks;
use crate::engine::model::selection::Selection;
use crate::engine::reconcile::declaration::{client_id, realm_name};
use crate::engine::safety::deletion;
use crate::engine::safety::deletion::Fate;
use crate::keycloak::Server;

pub fn instance(key: &Key) -> ResourceChanges {
    let changes = vec![Line::new(Action::Remove, format!("StatefulSet {}, with its Services and routes", key.name))];
    let warning = "Every login on this server ends. Its database, its volume and its admin Secret stay.";
    ResourceChanges { changes, warnings: vec![warning.to_owned()], ..deleted("KeycloakInstance", key) }
}

pub fn deleted(kind: &'static str, key: &Key) -> ResourceChanges {
    ResourceChanges { deleted: true, ..ResourceChanges::new(kind, key) }
}

impl Planner<'_> {
    /// Returns what deleting the pruned resources of one realm would do: its clients, and the realm if it is pruned.
    pub(super) async fn prune_realm(&self, key: &Key) -> anyhow::Result<Vec<ResourceChanges>> {
        let leaving: Vec<_> = self.pruned.clients.iter().filter(|(_, client)| realm_key(client) == *key).collect();
        let realm = self.manifests.in_cluster(key).await?;
        let Some(realm) = realm else {
            return Ok(leaving.iter().map(|(key, _)| deleted("KeycloakClient", key)).collect());
        };
        let spec = realm.spec.as_ref().map_err(|why| anyhow!("{why}"))?;
        let connection = self.connect(key, spec).await?.ok_or_else(|| anyhow!("its instance does not exist"))?;
        let (server, name) = (&*connection.server, realm_name(key, spec));
        let (mut live, _) = read::selected(server, name, &Selection::for_removals(), read::PAGE).await?;
        let mut entries = Vec::new();
        for (key, client) in leaving {
            let passes_on = self
                .given
                .clients
                .values()
                .any(|next| realm_key(next) == realm_key(client) && takes_over(next, client));
            entries.push(if passes_on {
                deleted("KeycloakClient", key)
            } else {
                prune_client(server, &mut live, key, client).await?
            });
        }
        if !self.pruned.realms.contains_key(key) {
            return Ok(entries);
        }
        let mut staying = HashMap::new();
        for owner in live.children(&Address::REALM, Kind::Client).filter_map(|client| marks::owner(&live, client)) {
            if !self.pruned.clients.contains_key(&owner) {
                let spec = self.manifests.in_cluster::<KeycloakClient>(&owner).await?.and_then(|it| it.spec.ok());
                staying.extend(spec.map(|spec| (owner, spec)));
            }
        }
        let claim = prepare::realm_claim(&realm);
        let users = if claim.owns(&live) { read::count_users(server, name).await? } else { 0 };
        let declared_by =
            |owner: &Key, root: &Address| staying.get(owner).filter(|it| client_id(owner, it) == root.name()).cloned();
        let mut entry = deleted("KeycloakRealm", key);
        match deletion::of_realm(spec, &claim, &live, users > 0, declared_by) {
            Fate::Delete => {
                let destroys = vec![format!("its keys, and all that it holds. Users: {users}")];
                entry.changes.push(Line::from(&Change { destroys, ..Change::remove(&claim.root) }));
            }
            Fate::Leave => entry.warnings.push(format!("The realm {name:?} stays in Keycloak.")),
            Fate::Spare(why) => entry.warnings.push(why),
        }
        entry.problems.extend(staying.keys().map(|client| format!("The KeycloakClient {client} still names it.")));
        entry.problems.sort();
        entries.push(entry);
        Ok(entries)
    }
}

/// Returns what deleting a KeycloakClient would do. Removes the client from `live` if Keycloak would lose it.
async fn prune_client(
    server: &Server,
    live: &mut Live,
    key: &Key,
    client: &Stored<KeycloakClient>,
) -> anyhow::Result<ResourceChanges> {
    let mut entry = deleted("KeycloakClient", key);
    let (Ok(spec), Some(claim)) = (&client.spec, prepare::client_claim(client)) else { return Ok(entry) };
    if !claim.owns(live) {
        return Ok(entry);
    }
    if !deletion::deletes_client(spec, live, &claim.root) {
        entry.warnings.push(format!("The {} stays in Keycloak.", claim.root));
        return Ok(entry);
    }
    live.objects.extend(live.unfold(&claim.root));
    let (changes, staying) = Inspector::new(server).deletion_of(spec, live, &claim.root).await?;
    (entry.changes, entry.warnings) = (changes.iter().map(Line::from).collect(), staying);
    entry
        .changes
        .extend(client.status.secret_name.iter().map(|name| Line::new(Action::Remove, format!("Secret {name}"))));
    live.remove(&claim.root);
    Ok(entry)
}
