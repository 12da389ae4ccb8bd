//! The controller of KeycloakRealms and KeycloakClients. One reconcile serves a realm with all its clients.

pub mod connect;
pub mod credentials_secret;
pub mod deletion;
mod drift_check;
mod overtaking;
pub mod prepare;
mod reconcile;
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
use tokio::time::{Instant, timeout};

use self::reconcile::NextRun;
use crate::api::Key;
use crate::api::client::KeycloakClient;
use crate::api::instance::KeycloakInstance;
use crate::api::realm::KeycloakRealm;
use crate::api::stored::{ResourceKind, Stored};
use crate::engine::io::metadata::MetadataCache;
use crate::engine::model::address::Address;
use crate::engine::model::problem::{Cause, Problem};
use crate::engine::reconcile::declaration::{client_id, realm_name, realm_of};
use crate::keycloak;
use crate::runtime::Context;
use crate::runtime::cache::Cache;
use crate::runtime::cluster::{explain, is_race};
use crate::runtime::metrics::METRICS;

const FINALIZER: &str = "k8s.bnerd.com/keycloak";
const RESOURCES_AT_ONCE: usize = 8;
const RETRY: Duration = Duration::from_secs(3);
const LONGEST_RETRY: Duration = Duration::from_mins(1);
/// The time limit for a reconcile's work in Keycloak. The retry does the rest.
const DEADLINE: Duration = Duration::from_mins(5);
const RETRY_AFTER_RACE: Duration = Duration::from_millis(200);

pub struct Realms<'a> {
    context: &'a Context,
    pub realms: Cache<KeycloakRealm>,
    pub clients: Cache<KeycloakClient>,
    pub instances: Cache<KeycloakInstance>,
    drift_checks: Mutex<HashMap<Key, drift_check::DriftCheck>>,
    budget: drift_check::Budget,
    metadata: MetadataCache,
    running: Mutex<HashMap<Key, Arc<overtaking::Running>>>,
    /// For each realm whose last reconcile has to be retried, since when that is so.
    failing_since: Mutex<HashMap<Key, Instant>>,
    /// The realms whose export with all clients could not be read, and when that is tried again.
    too_large_until: Mutex<HashMap<Key, Instant>>,
}

impl<'a> Realms<'a> {
    pub fn new(context: &'a Context) -> Self {
        let (realms, clients, instances, drift_checks, budget, metadata, running) = Default::default();
        let (failing_since, too_large_until) = Default::default();
        Self {
            context,
            realms,
            clients,
            instances,
            drift_checks,
            budget,
            metadata,
            running,
            failing_since,
            too_large_until,
        }
    }

    /// Reconciles a realm and its clients. Returns when to do so again, apart from drift checks.
    pub async fn reconcile(&self, key: &Key) -> Option<Duration> {
        let context = self.context;
        tokio::join!(
            self.realms.until_listed(context),
            self.clients.until_listed(context),
            self.instances.until_listed(context)
        );
        let running = self.begin(key);
        let outcome = self.reconcile_once(key, &running).await;
        self.end(key, &running).await;
        let NextRun { retry, due_in } = match outcome {
            Ok(next_run) => next_run,
            Err(error) if is_race(&error) => return Some(RETRY_AFTER_RACE),
            Err(error) => {
                METRICS.count_failed_reconcile("realm");
                tracing::warn!(realm = %key, error = explain(&error), "the reconcile failed");
                NextRun { retry: true, due_in: None }
            }
        };
        let mut failing = self.failing_since.lock();
        let since = failing.remove(key).unwrap_or_else(Instant::now);
        failing.extend(retry.then(|| (key.clone(), since)));
        due_in.into_iter().chain(retry.then(|| backoff(since.elapsed()))).min()
    }

    /// Whether the resource `key` asks for `root`. An unwatched or unreadable resource is assumed to.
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

    async fn store_status<K: ResourceKind>(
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

    async fn set_finalizer<K: ResourceKind>(
        &self,
        cache: &Cache<K>,
        resource: Arc<Stored<K>>,
        desired: bool,
    ) -> kube::Result<Arc<Stored<K>>> {
        let mut finalizers = resource.finalizers().to_vec();
        finalizers.retain(|finalizer| finalizer != FINALIZER);
        finalizers.extend(desired.then(|| FINALIZER.to_owned()));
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

/// Returns the key of a client's KeycloakRealm. An unreadable client gets an empty name, which no realm has.
pub fn realm_key(client: &Stored<KeycloakClient>) -> Key {
    let key = Key::of(client);
    client.spec.as_ref().map_or_else(|_| key.sibling(""), |spec| realm_of(&key, spec))
}

/// A recovery is noticed within a quarter of the time that the failure has lasted.
fn backoff(failing_for: Duration) -> Duration {
    (failing_for / 4).clamp(RETRY, LONGEST_RETRY)
}

async fn in_time<T>(work: impl Future<Output = Result<T, keycloak::Error>>) -> Result<T, Problem> {
    let late = |_| {
        Problem::new(Cause::Unreachable, "The work in Keycloak did not end within 5 minutes. It is taken up again.")
    };
    Ok(timeout(DEADLINE, work).await.map_err(late)??)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retries_grow_rarer_up_to_a_limit() {
        assert_eq!([0, 40, 3600].map(|seconds| backoff(Duration::from_secs(seconds)).as_secs()), [3, 10, 60]);
    }

    #[tokio::test(start_paused = true)]
    async fn work_that_never_ends_is_given_up() {
        let endless = std::future::pending::<Result<(), _>>();
        assert_eq!(in_time(endless).await.unwrap_err().cause, Cause::Unreachable);
    }
}
