//! The controller of KeycloakRealms and KeycloakClients. One pass serves a realm with all its clients.

pub mod connect;
pub mod credentials_secret;
mod deletion;
mod pass;
mod patrol;
pub mod prepare;
mod report;
mod status;
mod triggers;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use kube::ResourceExt;
use kube::api::{Patch, PatchParams};
use parking_lot::Mutex;
use serde_json::json;

use crate::api::Key;
use crate::api::client::KeycloakClient;
use crate::api::instance::KeycloakInstance;
use crate::api::realm::KeycloakRealm;
use crate::api::stored::{Kind, Stored};
use crate::metrics::METRICS;
use crate::model::address::Address;
use crate::model::subject::{client_id, realm_name, realm_of};
use crate::runtime::Context;
use crate::runtime::cache::Cache;
use crate::runtime::cluster::{explain, is_race};

const FINALIZER: &str = "k8s.bnerd.com/keycloak";
const RESOURCES_AT_ONCE: usize = 8;
const RETRY: Duration = Duration::from_secs(3);
const RETRY_AFTER_RACE: Duration = Duration::from_millis(200);

pub struct Realms<'a> {
    context: &'a Context,
    pub realms: Cache<KeycloakRealm>,
    pub clients: Cache<KeycloakClient>,
    pub instances: Cache<KeycloakInstance>,
    beats: Mutex<HashMap<Key, patrol::Beat>>,
    budget: patrol::Budget,
}

impl<'a> Realms<'a> {
    pub fn new(context: &'a Context) -> Self {
        let (realms, clients, instances, beats, budget) = Default::default();
        Self { context, realms, clients, instances, beats, budget }
    }

    /// Says when the realm is due again, apart from its patrol.
    pub async fn reconcile(&self, key: &Key) -> Option<Duration> {
        let context = self.context;
        tokio::join!(
            self.realms.until_listed(context),
            self.clients.until_listed(context),
            self.instances.until_listed(context)
        );
        match self.pass(key).await {
            Ok(again) => again,
            Err(error) if is_race(&error) => Some(RETRY_AFTER_RACE),
            Err(error) => {
                METRICS.count_failed_pass("realm");
                tracing::warn!(realm = %key, error = explain(&error), "the pass failed");
                Some(RETRY)
            }
        }
    }

    /// A resource that cannot be seen or read is taken to claim what bears its mark.
    fn claims(&self, key: &Key, realm: &str, root: &Address) -> bool {
        if !self.context.settings.watch_namespaces.include(&key.namespace) {
            true
        } else if *root == Address::REALM {
            self.realms
                .get(key)
                .is_some_and(|other| other.spec.as_ref().ok().is_none_or(|spec| realm_name(key, spec) == realm))
        } else {
            self.clients
                .get(key)
                .is_some_and(|other| other.spec.as_ref().ok().is_none_or(|spec| client_id(key, spec) == root.name()))
        }
    }

    async fn store_status<K: Kind>(
        &self,
        cache: &Cache<K>,
        resource: &Stored<K>,
        status: K::Status,
    ) -> kube::Result<()> {
        if resource.status != status {
            let mut resource = resource.clone();
            self.context.cluster.store_status(&mut resource, status).await?;
            cache.refresh(resource);
        }
        Ok(())
    }

    async fn set_finalizer<K: Kind>(
        &self,
        cache: &Cache<K>,
        resource: Arc<Stored<K>>,
        wanted: bool,
    ) -> kube::Result<Arc<Stored<K>>> {
        let mut finalizers = resource.finalizers().to_vec();
        finalizers.retain(|finalizer| finalizer != FINALIZER);
        finalizers.extend(wanted.then(|| FINALIZER.to_owned()));
        if finalizers.len() == resource.finalizers().len() {
            return Ok(resource);
        }
        let key = Key::of(&*resource);
        let patch = json!({"metadata": {"finalizers": finalizers, "resourceVersion": resource.resource_version()}});
        let patched =
            self.context.cluster.api(&key).patch(&key.name, &PatchParams::default(), &Patch::Merge(patch)).await;
        Ok(cache.refresh(patched?))
    }
}

/// A client that cannot be read belongs to a realm that cannot exist.
pub fn realm_key(client: &Stored<KeycloakClient>) -> Key {
    let key = Key::of(client);
    client.spec.as_ref().map_or_else(|_| key.sibling(""), |spec| realm_of(&key, spec))
}
