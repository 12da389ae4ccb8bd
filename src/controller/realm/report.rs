//! Writes the findings of a reconcile to statuses and Events.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::status::{self, Verdict};
use super::{RESOURCES_AT_ONCE, Realms};
use crate::api::Key;
use crate::api::client::KeycloakClient;
use crate::api::realm::KeycloakRealm;
use crate::api::stored::{ResourceKind, Stored};
use crate::engine::client::rotation;
use crate::engine::io::pace::paced;
use crate::engine::io::reconcile::Snapshot;
use crate::engine::model::address::Address;
use crate::engine::model::problem::{Problem, list};
use crate::engine::reconcile::converge::{Convergence, Findings};
use crate::engine::reconcile::declaration::Declaration;
use crate::runtime::cache::Cache;
use crate::runtime::cluster::ignore_missing;
use crate::runtime::metrics::METRICS;

/// For each client, the name of its Secret.
pub type Published = HashMap<Key, Option<String>>;

/// How far a resource has come in this reconcile.
pub enum Progress {
    Paused,
    Blocked(Problem),
    Working(Box<Convergence>),
}

pub struct Member<K: ResourceKind> {
    pub resource: Arc<Stored<K>>,
    pub progress: Progress,
}

/// The resources of one reconcile.
#[derive(Default)]
pub struct Members {
    pub realm: Option<Member<KeycloakRealm>>,
    pub clients: Vec<Member<KeycloakClient>>,
    /// An API error from preparing one client. The other clients go on.
    pub failure: Option<kube::Error>,
}

impl Members {
    pub fn working(&mut self) -> impl Iterator<Item = &mut Convergence> {
        let all = self
            .realm
            .iter_mut()
            .map(|realm| &mut realm.progress)
            .chain(self.clients.iter_mut().map(|client| &mut client.progress));
        all.filter_map(|progress| if let Progress::Working(resource) = progress { Some(&mut **resource) } else { None })
    }
}

impl<K: ResourceKind> Member<K> {
    fn admitted(&self) -> Option<&Declaration> {
        let Progress::Working(resource) = &self.progress else { return None };
        resource.findings.admitted.then_some(&resource.declaration)
    }

    pub fn is_in_step(&self) -> bool {
        matches!(&self.progress, Progress::Working(it) if it.findings.admitted && it.findings.problems.is_empty())
    }

    pub fn write_again_after(&self) -> Option<Duration> {
        let Progress::Working(resource) = &self.progress else { return None };
        status::write_again_after(self.resource.summary(), &resource.findings.problems, Timestamp::now())
    }
}

fn time(second: i64) -> Option<Time> {
    Timestamp::from_second(second).ok().map(Time)
}

impl Realms<'_> {
    pub(super) async fn report_all(
        &self,
        members: Members,
        snapshot: Option<&Snapshot>,
        published: &Published,
    ) -> kube::Result<()> {
        let mut results = Vec::from_iter(members.failure.map(Err));
        if let Some(realm) = members.realm {
            results.push(self.report_realm(realm, snapshot).await);
        }
        let reports = paced(members.clients).map(|client| self.report_client(client, snapshot, published));
        results.extend(
            reports
                .buffer_unordered(RESOURCES_AT_ONCE)
                .filter(|result| std::future::ready(result.is_err()))
                .collect::<Vec<_>>()
                .await,
        );
        results.into_iter().try_for_each(ignore_missing)
    }

    /// Takes out the clients that get their status from another pass, after emitting the Events for their writes.
    pub(super) async fn leave_out(&self, members: &mut Members, picks: impl Fn(&Member<KeycloakClient>) -> bool) {
        for Member { resource, progress } in Vec::from_iter(members.clients.extract_if(.., |client| picks(client))) {
            if let Progress::Working(working) = progress {
                self.emit_write_events(&resource, &working.findings).await;
            }
        }
    }

    async fn report_realm(&self, realm: Member<KeycloakRealm>, snapshot: Option<&Snapshot>) -> kube::Result<()> {
        let mut status = realm.resource.status.clone();
        if let Some((snapshot, declaration)) = snapshot.zip(realm.admitted()) {
            // Store no id for someone else's realm, or the resource would own it as soon as `manage` changes.
            let id = snapshot.live.text(&Address::REALM, "id").filter(|_| !declaration.claim.is_guest);
            status.id = id.map(str::to_owned).or(status.id);
            status.issuer_url = Some(snapshot.issuer.clone());
            let Declaration { keys, desired, .. } = declaration;
            status.next_key_rotation = keys.next_rotation(desired, &snapshot.live).and_then(time);
            status.rotated_for = keys.fulfilled_request(&snapshot.live).map(Into::into).or(status.rotated_for);
        }
        self.report(&self.realms, realm, status).await
    }

    async fn report_client(
        &self,
        client: Member<KeycloakClient>,
        snapshot: Option<&Snapshot>,
        published: &Published,
    ) -> kube::Result<()> {
        let mut status = client.resource.status.clone();
        if let (Some(Snapshot { live, issuer, .. }), Some(Declaration { claim, secret, login, .. })) =
            (snapshot, client.admitted())
        {
            status.id = live.text(&claim.root, "id").map(str::to_owned).or(status.id);
            status.last_rotation = rotation::rotated_at(&claim.root, live).and_then(time);
            status.audience = login.as_ref().map(|_| issuer.clone());
            status.rotated_for = secret.fulfilled_request(&claim.root, live).map(Into::into).or(status.rotated_for);
            status.next_rotation = secret.next_rotation(&claim.root, live).and_then(time);
        }
        if let Some(name) = published.get(&Key::of(&*client.resource)) {
            status.secret_name.clone_from(name);
        }
        self.report(&self.clients, client, status).await
    }

    async fn report<K: ResourceKind>(
        &self,
        cache: &Cache<K>,
        Member { resource, progress }: Member<K>,
        mut status: K::Status,
    ) -> kube::Result<()> {
        let verdict = match &progress {
            Progress::Paused => Verdict::Paused(&self.context.settings.pause_message),
            Progress::Blocked(problem) => Verdict::Blocked(problem),
            Progress::Working(working) => {
                self.emit_write_events(&resource, &working.findings).await;
                match (&working.findings.problems[..], working.findings.admitted) {
                    ([problem], false) => Verdict::Blocked(problem),
                    _ => Verdict::Compared(&working.findings),
                }
            }
        };
        let warnings = status::update(K::summary_mut(&mut status), resource.metadata.generation, &verdict);
        self.store_status(cache, &resource, status).await?;
        for warning in warnings {
            self.context.cluster.emit_event(&resource, true, &warning.reason, &warning.message).await;
        }
        Ok(())
    }

    async fn emit_write_events<K: ResourceKind>(&self, resource: &Stored<K>, findings: &Findings) {
        let cluster = &self.context.cluster;
        for (reason, heading, changes) in
            [("Applied", "Wrote to Keycloak", &findings.applied), ("KeysChanged", "Signing keys", &findings.key_steps)]
        {
            if !changes.is_empty() {
                cluster.emit_event(resource, false, reason, &format!("{heading}: {}.", list(changes, "; "))).await;
            }
        }
        if !findings.repaired.is_empty() {
            METRICS.drift_repairs.inc();
            let message = format!("Undid a change made in Keycloak: {}.", list(&findings.repaired, "; "));
            cluster.emit_event(resource, true, "DriftRepaired", &message).await;
        }
        for loss in &findings.destroyed {
            cluster.emit_event(resource, false, "Removed", &format!("Removed {loss}.")).await;
        }
        if findings.rotated {
            METRICS.rotations.inc();
            cluster.emit_event(resource, false, "SecretRotated", "The Secret holds a new client secret.").await;
        }
    }
}
