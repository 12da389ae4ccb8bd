//! Clients that are not in the files, and that a changed grant or share would reach.

use std::collections::BTreeSet;

use anyhow::Context as _;
use kube::api::ListParams;
use serde_json::json;

use super::Planner;
use crate::api::Key;
use crate::api::client::KeycloakClient;
use crate::api::realm::KeycloakRealm;
use crate::api::stored::{ResourceKind, Stored};
use crate::controller::realm::realm_key;
use crate::engine::model::json::{items, text};

impl Planner<'_> {
    pub(super) async fn affected_clients(&self, realm: &Key) -> anyhow::Result<Vec<Stored<KeycloakClient>>> {
        let mut namespaces = BTreeSet::new();
        if let Some(given) = self.given.realms.get(realm) {
            namespaces.extend(self.with_changed_entry::<KeycloakRealm>(given, "clientGrants").await?);
        }
        for given in self.given.clients.values().filter(|client| realm_key(client) == *realm) {
            namespaces.extend(self.with_changed_entry(given, "sharedWith").await?);
        }
        let is_affected = |client: &Stored<KeycloakClient>| {
            let key = Key::of(client);
            realm_key(client) == *realm
                && !self.given.clients.contains_key(&key)
                && !self.pruned.clients.contains_key(&key)
        };
        let mut clients = Vec::new();
        for namespace in namespaces {
            let listed =
                self.manifests.context.cluster.api(&Key::new(&namespace, "")).list(&ListParams::default()).await;
            clients.extend(
                listed.with_context(|| format!("cannot list those in {namespace}"))?.into_iter().filter(is_affected),
            );
        }
        Ok(clients)
    }

    /// The namespaces that the cluster's copy names in `list`, in an entry that the files change or drop.
    async fn with_changed_entry<K: ResourceKind<Spec: serde::Serialize>>(
        &self,
        given: &Stored<K>,
        list: &str,
    ) -> anyhow::Result<Vec<String>> {
        let stored = self.manifests.in_cluster::<K>(&Key::of(given)).await?;
        let [old, new] = [stored.as_ref(), Some(given)].map(|it| json!(it.and_then(|it| it.spec.as_ref().ok())));
        let changed = items(&old[list]).iter().filter(|entry| !items(&new[list]).contains(entry));
        Ok(changed.map(|entry| text(&entry["namespace"]).to_owned()).collect())
    }
}
